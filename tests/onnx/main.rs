//! The ONNX converter and the command, against ONNX Runtime's actions on real exporters' files.
//!
//! `tests/fixtures/onnx_exports.py` and `onnx_graphs.py` write the models and record the actions.

mod command;
mod conversions;
mod refusals;
mod support;
