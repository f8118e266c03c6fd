//! Links with the emulated board's memory map.

fn main() {
    let [target, folder] =
        ["TARGET", "CARGO_MANIFEST_DIR"].map(|name| std::env::var(name).unwrap());
    if !target.starts_with("wasm") {
        println!("cargo::rustc-link-search={folder}/memory/{target}");
        println!("cargo::rustc-link-arg=-Tlink.x");
    }
    println!("cargo::rerun-if-changed=memory");
}
