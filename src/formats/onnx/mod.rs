//! Converts ONNX models to [policy files](super::PolicyFile), and feed-forward policies to ONNX.
//!
//! It needs `std`, so it runs on the host, as in this `build.rs`:
//!
//! ```no_run
//! use policy_kernels::formats::onnx;
//!
//! let converted = onnx::convert_file("policy.onnx", None)?;
//! std::fs::write(std::env::var("OUT_DIR")? + "/policy.safetensors", converted.bytes)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A graph that a policy cannot express exactly is refused, and the error names the node.
//! `docs/onnx.md` lists what converts.

// `graph` runs the model's `ops` on `terms`, `lower` turns those behind the action into layers, and
// `write` makes the file.

mod export;
mod graph;
mod limits;
mod lower;
mod ops;
mod proto;
mod refusal;
mod stored;
mod tensor;
mod terms;
mod write;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::prelude::rust_2024::*;

pub use export::export;
pub use limits::{
    MAX_FILE_BYTES, MAX_FOLDED_NUMBERS, MAX_FOLDING_STEPS, MAX_NESTING, MAX_NODES, MAX_RANK,
};
pub use write::policy_file;

use self::refusal::refusal;
use super::Error;

/// A policy file, and how it stands to the model that it came from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Converted {
    /// The policy file. Its numbers are `f32`.
    pub bytes: Vec<u8>,
    /// The name and length of each input that is part of the observation, in the observation's order.
    pub inputs: Vec<(String, usize)>,
    /// The name of the output that is the action.
    pub output: String,
    /// Whether the model has Unity ML-Agents' `action_masks`, which the policy takes to be all ones.
    pub drops_action_masks: bool,
}

/// Converts the model at `path`, with any weights that it keeps in files beside or below it.
///
/// `output` names the output that is the action. It is needed only where several could be.
pub fn convert_file(path: impl AsRef<Path>, output: Option<&str>) -> Result<Converted, Error> {
    let (path, mut model) = (path.as_ref(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut model))
        .map_err(|error| refusal!("the model cannot be read: {error}"))?;
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    convert_in(&model, Some(folder.unwrap_or(Path::new("."))), output)
}

/// Converts a model that holds all its weights. It reads no file.
///
/// `output` names the output that is the action. It is needed only where several could be.
pub fn convert(model: &[u8], output: Option<&str>) -> Result<Converted, Error> {
    convert_in(model, None, output)
}

fn convert_in(
    model: &[u8],
    folder: Option<&Path>,
    output: Option<&str>,
) -> Result<Converted, Error> {
    let mut terms = terms::Terms::default();
    let ports = graph::trace(&mut terms, model, folder)?;
    let output = lower::choose_output(&mut terms, &ports, output)?;
    let plan = lower::plan(&mut terms, &ports, output)?;
    Ok(Converted {
        bytes: write::planned(&plan)?,
        inputs: plan.inputs,
        output: output.name.clone(),
        drops_action_masks: ports.inputs.iter().any(|input| input.name == graph::ACTION_MASKS),
    })
}
