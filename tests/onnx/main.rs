//! The ONNX converter and the command, against ONNX Runtime's actions on real exporters' files.
//!
//! `tests/fixtures/onnx_exports.py` and `onnx_graphs.py` write the models and record the actions.

// This target is tested under QEMU, where one emulated program cannot start another.
#[cfg(not(all(target_arch = "aarch64", target_os = "linux")))]
mod command;
mod conversions;
#[cfg(not(all(target_arch = "aarch64", target_os = "linux")))]
mod quantize;
mod refusals;
mod support;
