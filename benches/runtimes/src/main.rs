//! Times one step of each ONNX policy that is named, beside ONNX Runtime, tract and rten.
//!
//! `ORT_DYLIB_PATH` must name ONNX Runtime's library. Each peer has one thread. It is given a state of
//! zeros at every step, which spares it the copying that a real loop needs.

#[expect(dead_code, reason = "the kernels' benchmarks use the rest")]
#[path = "../../src/data.rs"]
mod data;
#[path = "../../src/harness.rs"]
mod harness;
#[path = "../../src/host.rs"]
mod host;
#[expect(dead_code, reason = "the kernels' benchmarks use the rest")]
#[path = "../../src/limits.rs"]
mod limits;
mod peers;

use data::Buffer;
use harness::{Bench, Rival};
use policy_kernels::formats::{PolicyFile, onnx};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome {
    let mut bench = Bench::new(Vec::new());
    host::arguments().iter().try_for_each(|path| time(&mut bench, path))?;
    bench.summarize();
    Ok(())
}

fn time(bench: &mut Bench, path: &str) -> Outcome {
    let bytes = Buffer::new(&onnx::convert_file(path, None)?.bytes, true);
    let policy = *PolicyFile::<f32>::open(&bytes)?.policy();
    let observation = data::uniform(policy.observation_len(), -1.0, 1.0, 0);
    let [mut action, mut state, mut scratch] =
        [policy.action_len(), policy.state_len(), policy.scratch_len()].map(|len| vec![0.0; len]);
    policy.act_with_state(&mut action, &observation, &mut state, &mut scratch)?;

    let mut rivals = Vec::new();
    for (name, mut step) in peers::all(path, &observation)? {
        let mut theirs = vec![f32::NAN; action.len()];
        step(&mut theirs)?;
        if !theirs.iter().zip(&action).all(|(theirs, ours)| (theirs - ours).abs() <= 1e-4) {
            return Err(format!("{path}: {name} gives {theirs:?}, not {action:?}").into());
        }
        rivals.push(Rival::peer(name, move || step(&mut theirs).expect("it ran before")));
    }
    rivals.push(limits::copy::<f32>(policy.weights().len()));
    let step = || policy.act_with_state(&mut action, &observation, &mut state, &mut scratch);
    bench.row(path, step, || rivals);
    Ok(())
}
