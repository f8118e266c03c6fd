//! A clock, a console and arguments, natively and from `.cargo/run-wasm.mjs`.

pub use platform::{arguments, print, seconds};

#[cfg(not(target_family = "wasm"))]
mod platform {
    use std::sync::LazyLock;
    use std::time::Instant;

    pub fn seconds() -> f64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_secs_f64()
    }

    pub fn print(line: &str) {
        println!("{line}");
    }

    pub fn arguments() -> Vec<String> {
        std::env::args().skip(1).collect()
    }
}

#[cfg(target_family = "wasm")]
mod platform {
    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        pub safe fn seconds() -> f64;
        safe fn write(text: *const u8, len: usize);
        fn read_arguments(text: *mut u8, capacity: usize) -> usize;
    }

    pub fn print(line: &str) {
        [line, "\n"].iter().for_each(|text| write(text.as_ptr(), text.len()));
    }

    pub fn arguments() -> Vec<String> {
        let mut text = [0; 1024];
        // SAFETY: the host writes at most `capacity` bytes.
        let len = unsafe { read_arguments(text.as_mut_ptr(), text.len()) };
        String::from_utf8_lossy(&text[..len]).lines().map(String::from).collect()
    }
}
