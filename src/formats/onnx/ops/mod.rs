//! ONNX's operators, on tensors of scalars.

mod activations;
mod constants;
mod elementwise;
mod indexing;
mod node;
mod products;
mod recurrent;
mod reductions;
mod selection;
mod shapes;

use std::prelude::rust_2024::*;
use std::vec;

pub use node::{Node, required};

use super::refusal::{Outcome, refusal};
use super::tensor::Tensor;
use super::terms::Terms;

/// The outputs of a node.
pub fn run(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Vec<Tensor>> {
    let operator = match node.operator {
        "GRU" | "LSTM" => return recurrent::cell(terms, node),
        "Split" => return selection::split(terms, node),
        "SplitToSequence" => return selection::split_to_sequence(terms, node),

        "Constant" => constants::constant,
        "ConstantOfShape" => constants::constant_of_shape,
        "Shape" | "Size" => constants::shape,
        "Range" => constants::range,

        "Identity" | "Dropout" => shapes::identity,
        "Reshape" => shapes::reshape,
        "Flatten" => shapes::flatten,
        "Squeeze" => shapes::squeeze,
        "Unsqueeze" => shapes::unsqueeze,
        "Transpose" => shapes::transpose,
        "Expand" => shapes::expand,
        "Tile" => shapes::tile,

        "Concat" => selection::concat,
        "Slice" => selection::slice,
        "Gather" => selection::gather,
        "GatherND" => indexing::gather_nd,
        "ScatterND" => indexing::scatter_nd,
        "GatherElements" | "ScatterElements" => indexing::elements,
        "Pad" => indexing::pad,

        "Add" | "Sub" | "Mul" | "Div" | "Pow" | "Sum" | "Min" | "Max" => elementwise::arithmetic,
        "Equal" | "Less" | "LessOrEqual" | "Greater" | "GreaterOrEqual" | "And" | "Or" => {
            elementwise::compare
        }
        "Neg" | "Sqrt" | "Reciprocal" | "Exp" | "Erf" | "Log" | "Softplus" | "Floor" | "Ceil"
        | "Not" | "Sign" | "Sin" | "Cos" => elementwise::function,
        "Mod" => elementwise::remainder,
        "Cast" | "CastLike" => elementwise::cast,
        "Clip" => elementwise::clip,
        "Where" => elementwise::choose,

        "Relu" | "Tanh" | "Sigmoid" | "Gelu" => activations::plain,
        "Elu" | "Selu" | "Celu" => activations::exponential,
        "Swish" => activations::swish,
        "HardSigmoid" => activations::hard_sigmoid,
        "LeakyRelu" | "PRelu" | "Abs" => activations::two_slopes,

        "Gemm" => products::gemm,
        "MatMul" => products::matmul,
        "Einsum" => products::einsum,

        "ReduceMean" | "ReduceSum" | "ReduceSumSquare" | "ReduceL2" | "ReduceProd"
        | "ReduceMax" | "ReduceMin" | "ReduceLogSumExp" => reductions::reduce,
        "ArgMax" => reductions::arg_max,
        "Softmax" | "LogSoftmax" => reductions::softmax,
        "LayerNormalization" => reductions::layer_norm,
        "InstanceNormalization" => reductions::instance_norm,
        "BatchNormalization" => reductions::batch_norm,

        "RandomNormal" | "RandomNormalLike" | "RandomUniform" | "RandomUniformLike"
        | "Multinomial" | "Bernoulli" => {
            return Err(refusal!(
                "it draws random numbers; export or choose the deterministic action"
            ));
        }
        _ => return Err(refusal!("a policy has no such operator")),
    };
    Ok(vec![operator(terms, node)?])
}
