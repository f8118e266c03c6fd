use std::fs;
use std::path::Path;

use policy_kernels::formats::onnx::{self, MAX_FILE_BYTES, MAX_NODES};
use prost::Message;

use crate::support::{assert_says, fixture, folder, json, model};

fn refusal(path: impl AsRef<Path>) -> String {
    onnx::convert_file(path, None).map(|_| ()).unwrap_err().to_string()
}

#[test]
fn what_a_policy_cannot_express_is_refused_with_the_node_and_the_reason() {
    for (name, expected) in json("onnx/refused/reasons.json").as_object().unwrap() {
        assert_says(&refusal(model(&format!("refused/{name}"))), expected.as_str().unwrap());
    }
}

#[test]
fn an_unknown_output_lists_those_that_there_are() {
    let error = onnx::convert_file(model("sb3_ppo_old"), Some("mean")).unwrap_err();
    assert_says(&error.to_string(), r#""actions", "values", "log_prob""#);
}

#[test]
fn a_sampled_output_is_refused() {
    let error = onnx::convert_file(model("unity_continuous_old"), Some("continuous_actions"));
    assert_says(&error.unwrap_err().to_string(), "(RandomNormalLike): it draws random numbers");
}

#[test]
fn a_model_that_is_cut_off_anywhere_is_refused() {
    let bytes = fs::read(model("sb3_td3_old")).unwrap();
    assert!((0..bytes.len()).all(|len| onnx::convert(&bytes[..len], None).is_err()));
}

#[test]
fn external_weights_must_be_whole_and_beside_the_model() {
    let (folder, original) = (folder("external"), model("external"));
    let (copy, data) = (folder.join("external.onnx"), folder.join("external.onnx.data"));
    let from_bytes = onnx::convert(&fs::read(&original).unwrap(), None).unwrap_err();
    assert_says(&from_bytes.to_string(), "convert the model by its path");
    fs::copy(&original, &copy).unwrap();
    assert_says(&refusal(&copy), r#""external.onnx.data", which must stay beside the model"#);
    fs::write(&data, [1; 7]).unwrap();
    assert_says(&refusal(&copy), "is truncated");
    fs::write(&data, "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n").unwrap();
    assert_says(&refusal(&copy), "git lfs pull");
    #[cfg(unix)]
    {
        fs::remove_file(&data).unwrap();
        std::os::unix::fs::symlink(fixture("onnx/external.onnx.data"), &data).unwrap();
        assert_says(&refusal(&copy), "outside the model's folder");
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    assert_says(&refusal(fixture("mistake.pth")), "PyTorch .pt or .pth");
    assert_says(&refusal(fixture("onnx/refused/script.pt")), "TorchScript");
    for (bytes, expected) in [
        (&b"PK\x03\x04 data policy.pth _stable_baselines3_version"[..], "policy_kernels.sb3.save"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html>", "not an ONNX model"),
        (b"", "empty"),
    ] {
        assert_says(&onnx::convert(bytes, None).unwrap_err().to_string(), expected);
    }
}

#[test]
fn a_model_past_a_limit_is_refused() {
    #[derive(Message)]
    struct Model {
        #[prost(message, required, tag = "7")]
        graph: Graph,
    }
    #[derive(Message)]
    struct Graph {
        #[prost(message, repeated, tag = "1")]
        nodes: Vec<()>,
    }
    // A second graph replaces the first.
    let mut bytes = fs::read(model("sb3_td3_old")).unwrap();
    bytes.extend(Model { graph: Graph { nodes: vec![(); MAX_NODES + 1] } }.encode_to_vec());
    assert_says(&onnx::convert(&bytes, None).unwrap_err().to_string(), "10001 nodes");
    let error = onnx::convert(&vec![0; MAX_FILE_BYTES + 1], None).unwrap_err();
    assert_says(&error.to_string(), "limit of 67108864 bytes");
}
