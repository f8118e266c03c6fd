use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use policy_kernels::formats::PolicyFile;
use policy_kernels::policy::Policy;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn model(name: &str) -> PathBuf {
    fixture(&format!("onnx/{name}.onnx"))
}

pub fn json(name: &str) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(fixture(name)).unwrap()).unwrap()
}

/// An empty folder of the test's own.
pub fn folder(test: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("onnx").join(test);
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// What ONNX Runtime did with a model, a step a line.
pub struct Recording {
    pub output: String,
    pub observations: String,
    pub actions: String,
}

pub fn recordings() -> BTreeMap<String, Recording> {
    let lines = |list: &serde_json::Value| {
        list.as_array()
            .unwrap()
            .iter()
            .map(|line| line.as_str().unwrap().to_owned() + "\n")
            .collect()
    };
    let recording = |case: &serde_json::Value| Recording {
        output: case["output"].as_str().unwrap().into(),
        observations: lines(&case["observations"]),
        actions: lines(&case["actions"]),
    };
    let cases = json("onnx/actions.json");
    cases.as_object().unwrap().iter().map(|(name, case)| (name.clone(), recording(case))).collect()
}

pub fn numbers(text: &str) -> Vec<f32> {
    text.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// The greatest difference, which is NaN if any is.
pub fn worst_error(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}

/// Opens a policy file from an aligned copy, and runs its self-test first.
pub fn with_policy<R>(bytes: &[u8], then: impl FnOnce(&Policy<'_, f32>) -> R) -> R {
    let mut words = vec![0_u32; bytes.len().div_ceil(4)];
    bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
    let file = PolicyFile::open(bytemuck::cast_slice(&words)).unwrap();
    file.self_test(&mut vec![0.0; file.self_test_len()]).unwrap();
    then(file.policy())
}

/// The actions of one episode, end to end.
pub fn episode(policy: &Policy<'_, f32>, observations: &str) -> Vec<f32> {
    let [mut action, mut state, mut scratch] =
        [policy.action_len(), policy.state_len(), policy.scratch_len()].map(|len| vec![0.0; len]);
    let step = |line| {
        policy.act_with_state(&mut action, &numbers(line), &mut state, &mut scratch).unwrap();
        action.clone()
    };
    observations.lines().flat_map(step).collect()
}

#[track_caller]
pub fn assert_says(message: &str, expected: &str) {
    assert!(message.contains(expected), "{expected:?} is not in {message:?}");
}
