//! Cost matrices for Sinkhorn.

use policy_kernels::sinkhorn::cost;
use pyo3::prelude::*;

use crate::arrays::{Input, Object, filled, with_float};
use crate::error::Outcome;

macro_rules! between_points {
    ($name:ident = $kernel:ident: $doc:literal) => {
        #[doc = $doc]
        #[pyfunction]
        fn $name<'py>(x: &Object<'py>, y: &Object<'py>) -> Outcome<Object<'py>> {
            with_float!(x, |T| {
                let (py, x) = (x.py(), Input::<T>::with_axes("x", x, 2)?);
                let y = Input::with_columns("y", y, x.columns()?)?;
                let shape = [x.shape()[0], y.shape()[0]];
                filled(py, &shape, |out| Ok(cost::$kernel(out, &x, &y, x.columns()?)?))
            })
        }
    };
}

between_points!(cosine_distance = cosine: "1 minus the cosine between each row of `x` and each of `y`.");
between_points!(squared_distance = squared_distance: "The squared distance from each row of `x` to each of `y`.");

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    super::add!(module, cosine_distance, squared_distance)
}
