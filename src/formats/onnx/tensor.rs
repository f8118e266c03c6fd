//! A tensor of scalars, and the ways to build one from others.

use std::prelude::rust_2024::*;
use std::rc::Rc;
use std::vec;

use half::{bf16, f16};

use super::limits::{MAX_FOLDED_NUMBERS, MAX_RANK};
use super::refusal::{Outcome, ensure, refusal};
use super::terms::{Scalar, Terms};

/// The element types that are read, by their numbers in ONNX.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    F32 = 1,
    U8 = 2,
    I8 = 3,
    I32 = 6,
    I64 = 7,
    Bool = 9,
    F16 = 10,
    F64 = 11,
    Bf16 = 16,
}

impl Kind {
    pub fn new(number: i64) -> Outcome<Self> {
        use Kind::*;
        let kinds = [F32, U8, I8, I32, I64, Bool, F16, F64, Bf16];
        let found = kinds.into_iter().find(|&kind| kind as i64 == number);
        found.ok_or_else(|| refusal!("ONNX's element type {number} is not supported"))
    }

    /// Whether a policy, which computes in `f32`, can stand in for values of this type.
    pub fn is_wide_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The value as this type holds it.
    pub fn round(self, x: f64) -> f64 {
        match self {
            Self::F64 => x,
            Self::F32 => (x as f32).into(),
            Self::F16 => f16::from_f64(x).into(),
            Self::Bf16 => bf16::from_f64(x).into(),
            Self::U8 => (x as i64 as u8).into(),
            Self::I8 => (x as i64 as i8).into(),
            Self::I32 => (x as i64 as i32).into(),
            Self::I64 => x.trunc(),
            Self::Bool => (x != 0.0).into(),
        }
    }
}

#[derive(Clone)]
pub struct Tensor {
    pub kind: Kind,
    pub shape: Vec<usize>,
    /// The last axis varies fastest.
    pub values: Rc<Vec<Scalar>>,
}

/// The number of elements in a shape. Within the limits checked here, no index overflows.
pub fn count(shape: &[usize]) -> Outcome<usize> {
    ensure!(shape.len() <= MAX_RANK, "a tensor passes the limit of {MAX_RANK} axes");
    let span = shape.iter().fold(1_usize, |span, &size| span.saturating_mul(size.max(1)));
    ensure!(
        span <= MAX_FOLDED_NUMBERS,
        "shape {shape:?} passes the limit of {MAX_FOLDED_NUMBERS} numbers"
    );
    Ok(shape.iter().product())
}

pub fn sizes(numbers: &[i64]) -> Outcome<Vec<usize>> {
    let size = |&size| usize::try_from(size).map_err(|_| refusal!("{size} is not a size"));
    numbers.iter().map(size).collect()
}

/// An index into `len` things. A negative one counts from the end.
pub fn index(index: i64, len: usize) -> Outcome<usize> {
    let from_start = if index < 0 { index + len as i64 } else { index };
    let found = usize::try_from(from_start).ok().filter(|&found| found < len);
    found.ok_or_else(|| refusal!("axis or index {index} is out of range for {len}"))
}

/// The shape that NumPy's broadcasting gives.
pub fn broadcast<'a>(shapes: impl IntoIterator<Item = &'a [usize]>) -> Outcome<Vec<usize>> {
    shapes.into_iter().try_fold(Vec::new(), |joint: Vec<usize>, shape| {
        let mut wider = [vec![1; shape.len().saturating_sub(joint.len())], joint.clone()].concat();
        for (wide, &size) in wider.iter_mut().rev().zip(shape.iter().rev()) {
            ensure!(
                *wide == size || *wide == 1 || size == 1,
                "shapes {joint:?} and {shape:?} do not broadcast"
            );
            *wide = if size == 1 { *wide } else { size };
        }
        Ok(wider)
    })
}

/// Where an element lies among the values of `shape`, which is broadcast to the position's axes.
pub fn offset(shape: &[usize], position: &[usize]) -> usize {
    let position = &position[position.len() - shape.len()..];
    let step = |offset, (&size, &at)| if size == 1 { offset } else { offset * size + at };
    shape.iter().zip(position).fold(0, step)
}

impl Tensor {
    /// Asks `element` for each position in turn. Constants are rounded to `kind`.
    pub fn from_fn(
        terms: &mut Terms,
        kind: Kind,
        shape: Vec<usize>,
        mut element: impl FnMut(&mut Terms, &[usize]) -> Scalar,
    ) -> Outcome<Self> {
        let len = count(&shape)?;
        terms.budget.store(len)?;
        let (mut values, mut position) = (Vec::with_capacity(len), vec![0; shape.len()]);
        for _ in 0..len {
            values.push(match element(terms, &position) {
                Scalar::Known(x) => Scalar::Known(kind.round(x)),
                term => term,
            });
            terms.budget.check()?;
            for (at, &size) in position.iter_mut().zip(&shape).rev() {
                *at += 1;
                if *at < size {
                    break;
                }
                *at = 0;
            }
        }
        Ok(Self { kind, shape, values: values.into() })
    }

    pub fn number(kind: Kind, x: f64) -> Self {
        Self { kind, shape: Vec::new(), values: vec![Scalar::Known(x)].into() }
    }

    pub fn vector(terms: &mut Terms, kind: Kind, numbers: &[f64]) -> Outcome<Self> {
        Self::from_fn(terms, kind, vec![numbers.len()], |_, at| Scalar::Known(numbers[at[0]]))
    }

    /// Combines the elements of tensors, with broadcasting.
    pub fn zip<const N: usize>(
        terms: &mut Terms,
        kind: Kind,
        tensors: [&Self; N],
        mut combine: impl FnMut(&mut Terms, [Scalar; N]) -> Scalar,
    ) -> Outcome<Self> {
        let shape = broadcast(tensors.map(|tensor| &*tensor.shape))?;
        Self::from_fn(terms, kind, shape, |terms, position| {
            combine(terms, tensors.map(|tensor| tensor.at(position)))
        })
    }

    /// A tensor of this one's elements. `locate` turns a position in it into a position in this one.
    pub fn rearranged(
        &self,
        terms: &mut Terms,
        shape: Vec<usize>,
        mut locate: impl FnMut(&mut [usize], &[usize]),
    ) -> Outcome<Self> {
        let mut source = vec![0; self.rank()];
        Self::from_fn(terms, self.kind, shape, |_, position| {
            locate(&mut source, position);
            self.at(&source)
        })
    }

    pub fn reshaped(&self, shape: Vec<usize>) -> Outcome<Self> {
        ensure!(
            count(&shape)? == self.values.len(),
            "shape {:?} cannot become {shape:?}",
            self.shape
        );
        Ok(Self { kind: self.kind, shape, values: self.values.clone() })
    }

    /// `order` has each axis once.
    pub fn transposed(&self, terms: &mut Terms, order: &[usize]) -> Outcome<Self> {
        let shape = order.iter().map(|&axis| self.shape[axis]).collect();
        self.rearranged(terms, shape, |source, position| {
            order.iter().zip(position).for_each(|(&axis, &at)| source[axis] = at);
        })
    }

    pub fn at(&self, position: &[usize]) -> Scalar {
        self.values[offset(&self.shape, position)]
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The values of a tensor that must be constant.
    pub fn numbers(&self, terms: &mut Terms) -> Outcome<Vec<f64>> {
        terms.budget.store(self.values.len())?;
        let known = |value: &Scalar| match *value {
            Scalar::Known(x) => Ok(x),
            Scalar::Term(_) => Err(refusal!("an operand that must be constant is computed")),
        };
        self.values.iter().map(known).collect()
    }
}

/// Axes of a tensor of `rank`, of which none may come twice.
pub fn distinct_axes(axes: &[i64], rank: usize) -> Outcome<Vec<usize>> {
    ensure!(rank <= MAX_RANK, "a tensor passes the limit of {MAX_RANK} axes");
    axes.iter().try_fold(Vec::new(), |mut found, &axis| {
        let axis = index(axis, rank)?;
        ensure!(!found.contains(&axis), "axis {axis} is given twice");
        found.push(axis);
        Ok(found)
    })
}
