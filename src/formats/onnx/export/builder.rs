//! Builds an ONNX graph a node at a time.

use std::prelude::rust_2024::*;
use std::{format, vec};

use prost::Message;

use crate::formats::onnx::proto::{self, Attribute};
use crate::formats::onnx::tensor::Kind;

/// The first opset with `LayerNormalization`, and the version of the file format that came with it.
const OPSET: i64 = 17;
const IR_VERSION: i64 = 8;

pub const INPUT: &str = "obs";
const OUTPUT: &str = "actions";

/// Values are known by their names.
#[derive(Default)]
pub struct Builder(proto::Graph);

impl Builder {
    pub fn node(&mut self, operator: &str, inputs: &[&str], attribute: Vec<Attribute>) -> String {
        let name = format!("{operator}_{}", self.0.node.len());
        self.0.node.push(proto::Node {
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![name.clone()],
            name: name.clone(),
            op_type: operator.into(),
            attribute,
            ..Default::default()
        });
        name
    }

    /// An operator on a value and a constant, which is one number or has one for each column.
    pub fn with(&mut self, operator: &str, x: &str, constant: &[f32]) -> String {
        let constant = self.floats(&[constant.len()], constant);
        self.node(operator, &[x, &constant], vec![])
    }

    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.constant(Kind::F32, shape, values.iter().flat_map(|x| x.to_le_bytes()).collect())
    }

    pub fn index(&mut self, value: usize) -> String {
        self.constant(Kind::I64, &[1], (value as i64).to_le_bytes().into())
    }

    fn constant(&mut self, kind: Kind, shape: &[usize], bytes: Vec<u8>) -> String {
        let name = format!("constant_{}", self.0.initializer.len());
        self.0.initializer.push(proto::Tensor {
            dims: shape.iter().map(|&size| size as i64).collect(),
            data_type: kind as i32,
            name: name.clone(),
            raw_data: Some(bytes.into()),
            ..Default::default()
        });
        name
    }

    /// The encoded model, whose output is that of the last node. `action` is its shape without the batch.
    pub fn finish(mut self, observation: usize, kind: Kind, action: &[usize]) -> Vec<u8> {
        if let Some(last) = self.0.node.last_mut() {
            last.output = vec![OUTPUT.into()];
        }
        self.0.name = "policy".into();
        self.0.input.push(batched(INPUT, Kind::F32, &[observation]));
        self.0.output.push(batched(OUTPUT, kind, action));
        let model = proto::Model {
            ir_version: IR_VERSION,
            producer_name: "policy-kernels".into(),
            graph: Some(self.0.encode_to_vec().into()),
            opset_import: vec![proto::OperatorSet { domain: String::new(), version: OPSET }],
        };
        model.encode_to_vec()
    }
}

pub fn int(name: &str, value: i64) -> Attribute {
    Attribute { name: name.into(), kind: Attribute::INT, int: Some(value), ..Default::default() }
}

pub fn float(name: &str, value: f32) -> Attribute {
    Attribute {
        name: name.into(),
        kind: Attribute::FLOAT,
        float: Some(value),
        ..Default::default()
    }
}

fn batched(name: &str, kind: Kind, shape: &[usize]) -> proto::ValueInfo {
    let batch = proto::Dimension { value: None, name: Some("batch".into()) };
    let sizes = shape.iter().map(|&size| proto::Dimension { value: Some(size as i64), name: None });
    let shape = Some(proto::Shape { dim: [batch].into_iter().chain(sizes).collect() });
    let tensor = proto::TensorType { elem_type: kind as i32, shape };
    proto::ValueInfo { name: name.into(), kind: proto::Type { tensor } }
}
