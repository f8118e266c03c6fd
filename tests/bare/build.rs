//! Links with the emulated board's memory map.

fn main() {
    let [target, folder, flags] = ["TARGET", "CARGO_MANIFEST_DIR", "CARGO_ENCODED_RUSTFLAGS"]
        .map(|name| std::env::var(name).unwrap());
    // The Cortex-M55 has the M33's target, and another board.
    let board = if flags.contains("target-cpu=cortex-m55") { "cortex-m55" } else { &target };
    if !target.starts_with("wasm") {
        println!("cargo::rustc-link-search={folder}/memory/{board}");
        println!("cargo::rustc-link-arg=-Tlink.x");
    }
    println!("cargo::rerun-if-changed=memory");
}
