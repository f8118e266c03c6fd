//! Links with the emulated board's memory map.

fn main() {
    let [target, folder, flags] = ["TARGET", "CARGO_MANIFEST_DIR", "CARGO_ENCODED_RUSTFLAGS"]
        .map(|name| std::env::var(name).unwrap());
    let board = match target.as_str() {
        "thumbv6m-none-eabi" => "microbit",
        "thumbv7em-none-eabi" | "thumbv7em-none-eabihf" => "mps2-an386",
        // The Cortex-M55 has the M33's target, and another board.
        _ if flags.contains("target-cpu=cortex-m55") => "mps3-an547",
        "thumbv8m.main-none-eabihf" => "mps2-an505",
        _ => "riscv-virt",
    };
    if !target.starts_with("wasm") {
        println!("cargo::rustc-link-search={folder}/memory/{board}");
        println!("cargo::rustc-link-arg=-Tlink.x");
    }
    println!("cargo::rerun-if-changed=memory");
}
