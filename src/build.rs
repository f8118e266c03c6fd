//! Finds which Thumb instructions and atomics the target has, which stable Rust's `cfg` does not tell.

fn main() {
    let [target, flags] =
        ["TARGET", "CARGO_ENCODED_RUSTFLAGS"].map(|name| std::env::var(name).unwrap_or_default());
    // The DSP instructions are an option of Armv8-M, so there a flag must name them or such a core.
    let names_dsp = ["+dsp", "cortex-m33", "cortex-m35p", "cortex-m55", "cortex-m85"]
        .iter()
        .any(|name| flags.contains(name) && !flags.contains("-dsp"));
    println!("cargo::rustc-check-cfg=cfg(thumb, values(\"dsp\", \"baseline\"))");
    if target.starts_with("thumbv7em") || target.starts_with("thumbv8m.main") && names_dsp {
        println!("cargo::rustc-cfg=thumb=\"dsp\"");
    } else if ["thumbv6m", "thumbv7m", "thumbv8m"].iter().any(|name| target.starts_with(name)) {
        println!("cargo::rustc-cfg=thumb=\"baseline\"");
    }
    // `heapless` has its queues only on these. Elsewhere, as on an RV32IMC, it needs `portable-atomic`.
    let atomics = std::env::var("CARGO_CFG_TARGET_HAS_ATOMIC").unwrap_or_default();
    println!("cargo::rustc-check-cfg=cfg(has_queues)");
    if atomics.contains("ptr")
        || target == "thumbv6m-none-eabi"
        || cfg!(feature = "portable-atomic")
    {
        println!("cargo::rustc-cfg=has_queues");
    }
    println!("cargo::rerun-if-changed=src/build.rs");
}
