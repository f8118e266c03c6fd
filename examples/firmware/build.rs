//! Links each program with its own memory map.

fn main() {
    let folder = std::env::var("CARGO_MANIFEST_DIR").unwrap();
    for program in ["train", "cost", "sinkhorn"] {
        println!("cargo::rustc-link-arg-bin={program}=-L{folder}/memory/{program}");
    }
    println!("cargo::rustc-link-arg-bins=-Tlink.x");
    println!("cargo::rerun-if-changed=memory");
}
