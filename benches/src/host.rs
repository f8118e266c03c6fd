//! A clock and a console, natively and under Node.

#[cfg(not(target_family = "wasm"))]
mod native {
    use std::sync::LazyLock;
    use std::time::Instant;

    pub fn seconds() -> f64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_secs_f64()
    }

    pub fn print(line: &str) {
        println!("{line}");
    }
}
#[cfg(not(target_family = "wasm"))]
pub use native::{print, seconds};

#[cfg(target_family = "wasm")]
mod node {
    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        pub safe fn seconds() -> f64;
        safe fn write_line(text: *const u8, len: usize);
        fn read_filters(text: *mut u8, capacity: usize) -> usize;
    }

    pub fn print(line: &str) {
        write_line(line.as_ptr(), line.len());
    }

    #[unsafe(no_mangle)]
    extern "C" fn run() {
        let mut text = [0; 1024];
        // SAFETY: the host writes at most `capacity` bytes.
        let len = unsafe { read_filters(text.as_mut_ptr(), text.len()) };
        crate::run(String::from_utf8_lossy(&text[..len]).lines().map(String::from).collect());
    }
}
#[cfg(target_family = "wasm")]
pub use node::{print, seconds};
