//! Kernels that blend vectors of weights.

use policy_kernels::weights;
use pyo3::prelude::*;

use crate::arrays::{Input, Object, in_place, with_float};
use crate::error::{Outcome, refusal};

/// An iterator may have no end.
const MAX_VECTORS: usize = 65_536;

macro_rules! blend {
    ($name:ident($rate:ident): $doc:literal) => {
        #[doc = $doc]
        #[pyfunction]
        fn $name<'py>(target: &Object<'py>, source: &Object<'py>, $rate: f64) -> Outcome {
            with_float!(target, |T| {
                let source = Input::<T>::new("target", target)?.beside("source", source)?;
                in_place("target", target, |target| {
                    Ok(weights::$name(target, &source, $rate as T)?)
                })
            })
        }
    };
}

blend!(polyak(tau): "`target += tau * (source - target)` in place, for `tau` from 0 to 1.");
blend!(reptile(lr): "`target += lr * (source - target)` in place. `lr` may be above 1.");

/// The element-wise mean of one or more arrays, with a weight for each if they are given.
#[pyfunction]
#[pyo3(signature = (vectors, weights = None))]
fn average<'py>(vectors: &Object<'py>, weights: Option<&Object<'py>>) -> Outcome<Object<'py>> {
    let vectors: Vec<_> = vectors.try_iter()?.take(MAX_VECTORS + 1).collect::<PyResult<_>>()?;
    if vectors.len() > MAX_VECTORS {
        return Err(refusal(format_args!("vectors: expected at most {MAX_VECTORS}")));
    }
    let first = vectors.first().ok_or_else(|| refusal("vectors: expected at least one"))?;
    with_float!(first, |T| {
        let first = Input::<T>::new("vectors", first)?;
        let inputs = vectors.iter().map(|vector| first.beside("vectors", vector));
        let inputs: Vec<_> = inputs.collect::<Outcome<_>>()?;
        let slices: Vec<&[T]> = inputs.iter().map(|input| &**input).collect();
        match weights.map(|shares| Input::with_axes("weights", shares, 1)).transpose()? {
            Some(shares) => first.map(|out| weights::weighted_average(out, &slices, &shares)),
            None => first.map(|out| weights::average(out, &slices)),
        }
    })
}

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    super::add!(module, polyak, reptile, average)
}
