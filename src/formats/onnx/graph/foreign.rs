//! Names the files that are passed for a model by mistake, and says how to get one from them.

use crate::formats::onnx::refusal::{Outcome, Refusal};
use crate::formats::safetensors::Foreign;

pub fn check(bytes: &[u8]) -> Outcome {
    // A zip archive ends with a list of its files.
    let list = &bytes[bytes.len().saturating_sub(1 << 16)..];
    let lists = |name: &[u8]| list.windows(name.len()).any(|window| window == name);
    let foreign = Foreign::identify(bytes);
    let is_zip = bytes.starts_with(b"PK\x03\x04");
    Err(Refusal::new(match foreign {
        _ if is_zip && lists(b"_stable_baselines3_version") => {
            "this is a Stable-Baselines3 .zip; load the model, save it with \
             the Python package's policy_kernels.sb3.save, and convert that file"
        }
        _ if is_zip && lists(b"/constants.pkl") => {
            "this is a TorchScript .pt file; convert the .onnx that was exported beside it, or \
             load it with torch.jit.load and export it with torch.onnx.export(..., dynamo=False)"
        }
        Foreign::Pytorch => {
            "this is a PyTorch .pt or .pth file; load it into its model, and export that with \
             torch.onnx.export"
        }
        Foreign::Zip => {
            "this is a .zip archive; unpack the .onnx file from it, or load the model and export it"
        }
        Foreign::Pickle => "this is a Python pickle; load the model, and export it to ONNX",
        Foreign::GitLfsPointer => "this is a Git LFS pointer; fetch the file with `git lfs pull`",
        Foreign::Blank | Foreign::Unknown => return Ok(()),
    }))
}
