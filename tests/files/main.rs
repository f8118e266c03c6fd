//! Weights in and out: the file format, PyTorch's and SB3's state dicts, and checkpoints.

mod checkpoints;
#[cfg(feature = "embedded-storage")]
mod flash;
mod format;
mod imports;
mod notes;
mod policies;
mod state_dicts;
#[path = "../support/mod.rs"]
mod support;

use policy_kernels::Real;
use policy_kernels::safetensors::{Document, Error};
use safetensors::SafeTensors;
use safetensors::tensor::TensorView;

use crate::support::forged;

fn read(name: &str) -> &'static [u8] {
    std::fs::read(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap().leak()
}

fn bytes_of<T: Real>(document: &(impl Document<T> + ?Sized)) -> Vec<u8> {
    let mut bytes = vec![0; document.byte_len().unwrap()];
    assert_eq!(document.write_to(&mut bytes), Ok(bytes.len()));
    bytes
}

/// A file's tensors by name, as the reference crate reads them.
fn tensors(bytes: &[u8]) -> std::collections::BTreeMap<String, TensorView<'_>> {
    SafeTensors::deserialize(bytes).unwrap().tensors().into_iter().collect()
}

#[track_caller]
fn assert_says<R>(expected: &str, result: Result<R, Error>) {
    let message = result.err().expect("the file should be refused").to_string();
    assert!(message.contains(expected), "{message}");
}
