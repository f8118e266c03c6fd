//! Operators on single elements. Some are only for constants, as in the arithmetic on shapes.

use super::node::{Node, required};
use crate::formats::onnx::refusal::{Outcome, ensure};
use crate::formats::onnx::tensor::{Kind, Tensor};
use crate::formats::onnx::terms::Scalar::{self, Known};
use crate::formats::onnx::terms::{Term, Terms};

pub const ONLY_CONSTANTS: &str = "a policy cannot apply this operator to a computed value";

pub fn arithmetic(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (operator, (first, rest)) = (node.operator, node.inputs()?);
    ensure!(rest.len() == 1 || matches!(operator, "Sum" | "Min" | "Max"), "it needs two inputs");
    let result = rest.iter().try_fold(first, |a, b| {
        Tensor::zip(terms, a.kind, [&a, b], |terms, [a, b]| match (operator, a, b) {
            ("Add" | "Sum", ..) => terms.add(a, 1.0, b),
            ("Sub", ..) => terms.add(a, -1.0, b),
            ("Mul", ..) => terms.multiply(a, b),
            ("Div", ..) => terms.divide(a, b),
            ("Pow", _, Known(exponent)) => terms.power(a, exponent),
            ("Min", x, Known(high)) | ("Min", Known(high), x) => {
                terms.clip(x, f64::NEG_INFINITY, high)
            }
            ("Max", x, Known(low)) | ("Max", Known(low), x) => terms.clip(x, low, f64::INFINITY),
            _ => terms.refuse(&[a, b], "its second operand must be constant"),
        })
    })?;
    Ok(match terms.spot_cell(&result.values)? {
        Some(outputs) => Tensor { values: outputs.into(), ..result },
        None => result,
    })
}

pub fn compare(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let holds: fn(f64, f64) -> bool = match node.operator {
        "Equal" => |a, b| a == b,
        "Less" => |a, b| a < b,
        "LessOrEqual" => |a, b| a <= b,
        "Greater" => |a, b| a > b,
        "GreaterOrEqual" => |a, b| a >= b,
        "And" => |a, b| a != 0.0 && b != 0.0,
        _ => |a, b| a != 0.0 || b != 0.0,
    };
    Tensor::zip(terms, Kind::Bool, [&node.input(0)?, &node.input(1)?], |terms, pair| match pair {
        [Known(a), Known(b)] => Known(holds(a, b).into()),
        _ => terms.refuse(&pair, ONLY_CONSTANTS),
    })
}

pub fn remainder(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (a, b, follows_dividend) = (node.input(0)?, node.input(1)?, node.flag("fmod", false)?);
    Tensor::zip(terms, a.kind, [&a, &b], |terms, pair| match pair {
        [Known(a), Known(b)] => Known(if follows_dividend { a % b } else { (a % b + b) % b }),
        _ => terms.refuse(&pair, ONLY_CONSTANTS),
    })
}

pub fn function(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let x = node.input(0)?;
    Tensor::zip(terms, x.kind, [&x], |terms, [x]| apply(terms, node.operator, x))
}

pub fn apply(terms: &mut Terms, operator: &str, x: Scalar) -> Scalar {
    match (operator, x) {
        ("Neg", _) => terms.affine(x, -1.0, 0.0),
        ("Sqrt", _) => terms.power(x, 0.5),
        ("Reciprocal", _) => terms.power(x, -1.0),
        ("Exp", Scalar::Term(x)) => terms.scalar(Term::Exp(x)),
        ("Erf", Scalar::Term(x)) => terms.scalar(Term::Erf(x)),
        ("Exp", Known(x)) => Known(x.exp()),
        ("Erf", Known(x)) => Known(libm::erf(x)),
        ("Log", Known(x)) => Known(x.ln()),
        ("Softplus", Known(x)) => Known(x.max(0.0) + (-x.abs()).exp().ln_1p()),
        ("Floor", Known(x)) => Known(x.floor()),
        ("Ceil", Known(x)) => Known(x.ceil()),
        ("Not", Known(x)) => Known((x == 0.0).into()),
        ("Sign", Known(x)) => Known(if x == 0.0 { x } else { x.signum() }),
        ("Sin", Known(x)) => Known(x.sin()),
        ("Cos", Known(x)) => Known(x.cos()),
        _ => terms.refuse(&[x], ONLY_CONSTANTS),
    }
}

pub fn cast(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let x = node.input(0)?;
    let kind = match node.operator {
        "Cast" => Kind::new(required(node.int("to")?, "to")?)?,
        _ => node.input(1)?.kind,
    };
    // These apply only to 8-bit floats, which `Kind` refuses.
    let _ = (node.int("saturate")?, node.string("round_mode")?);
    if kind == x.kind {
        return Ok(x);
    }
    Tensor::zip(terms, kind, [&x], |terms, [value]| match value {
        Scalar::Term(id) if !kind.is_wide_float() => match (&terms[id], kind) {
            (Term::ArgMax(_), Kind::I32 | Kind::I64) => value,
            _ => terms.refuse(&[value], "it rounds a computed value; export the policy in float32"),
        },
        _ => value,
    })
}

pub fn clip(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let x = node.input(0)?;
    let mut bound = |name, index| match node.float(name)? {
        None => node.number_input(terms, index),
        given => Ok(given),
    };
    let low = bound("min", 1)?.unwrap_or(f64::NEG_INFINITY);
    let high = bound("max", 2)?.unwrap_or(f64::INFINITY);
    if low <= f32::MIN.into() && high >= f32::MAX.into() {
        return Ok(x);
    }
    Tensor::zip(terms, x.kind, [&x], |terms, [x]| terms.clip(x, low, high))
}

pub fn choose(terms: &mut Terms, node: &mut Node<'_>) -> Outcome<Tensor> {
    let (condition, a, b) = (node.input(0)?, node.input(1)?, node.input(2)?);
    Tensor::zip(terms, a.kind, [&condition, &a, &b], |terms, [condition, a, b]| match condition {
        Known(0.0) => b,
        Known(_) => a,
        Scalar::Term(_) => terms.refuse(&[condition], "its condition must be constant"),
    })
}
