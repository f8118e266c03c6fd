//! Links each program with its own memory map, and finds the policy for `act`.

fn main() {
    let folder = std::env::var("CARGO_MANIFEST_DIR").unwrap();
    for program in ["train", "control", "stream", "cost", "cost_no_fpu", "sinkhorn", "act"] {
        println!("cargo::rustc-link-arg-bin={program}=-L{folder}/memory/{program}");
    }
    println!("cargo::rustc-link-arg-bins=-Tlink.x");
    let pendulum = format!("{folder}/../models/pendulum_policy.safetensors");
    println!("cargo::rustc-env=POLICY={}", std::env::var("POLICY").unwrap_or(pendulum));
    println!("cargo::rerun-if-env-changed=POLICY");
    println!("cargo::rerun-if-changed=memory");
}
