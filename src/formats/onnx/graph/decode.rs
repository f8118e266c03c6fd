//! Turns bytes into messages, within the limits.

use prost::Message;
use prost::bytes::Bytes;

use super::foreign;
use crate::formats::onnx::limits::{MAX_FILE_BYTES, MAX_NODES};
use crate::formats::onnx::proto;
use crate::formats::onnx::refusal::{Outcome, ensure, refusal};

/// Before 7, operators broadcast by other rules. After the last, they may have changed again.
const OPSETS: core::ops::RangeInclusive<i64> = 7..=29;

/// A model's encoded graph, and the version of the standard operators that it uses.
pub fn model(bytes: &[u8]) -> Outcome<(Bytes, i64)> {
    ensure!(bytes.len() <= MAX_FILE_BYTES, "the file passes the limit of {MAX_FILE_BYTES} bytes");
    ensure!(!bytes.is_empty(), "the file is empty");
    foreign::check(bytes)?;
    let model: proto::Model = message(Bytes::copy_from_slice(bytes))?;
    let standard = model.opset_import.iter().find(|set| is_standard(&set.domain));
    let (Some(graph), Some(&proto::OperatorSet { version, .. })) = (model.graph, standard) else {
        return Err(refusal!("this is not a whole ONNX model: it lacks a graph or an opset"));
    };
    ensure!(
        OPSETS.contains(&version),
        "the model has opset {version}; export it with one from {} to {}",
        OPSETS.start(),
        OPSETS.end()
    );
    Ok((graph, version))
}

pub fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

/// `nodes` counts those of all the graphs decoded so far.
pub fn graph(bytes: &Bytes, nodes: &mut usize) -> Outcome<proto::Graph> {
    let outline: proto::GraphOutline = message(bytes.clone())?;
    let merged: proto::MergedNodes = message(bytes.clone())?;
    *nodes += outline.node.len();
    for (parts, count, limit) in [
        ("nodes", *nodes, MAX_NODES),
        ("constants", outline.initializer.len(), MAX_NODES),
        ("inputs", outline.input.len(), MAX_NODES),
        ("outputs", outline.output.len(), MAX_NODES),
        ("attributes", merged.node.attribute.len(), 10 * MAX_NODES),
    ] {
        ensure!(count <= limit, "the graph has {count} {parts}, and the limit is {limit}");
    }
    message(bytes.clone())
}

fn message<M: Message + Default>(bytes: Bytes) -> Outcome<M> {
    M::decode(bytes).map_err(|_| refusal!("this is not an ONNX model, or it is cut off or damaged"))
}
