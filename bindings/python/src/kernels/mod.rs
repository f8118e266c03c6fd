//! The module `policy_kernels.kernels`, which has the slice kernels.

mod costs;
mod elementwise;
mod networks;
mod returns;
mod weights;

use pyo3::prelude::*;

const DOC: &str = "\
The slice kernels, on NumPy arrays.

A kernel computes in float32 if its first argument is that or float16, and otherwise in float64.
It returns new arrays, unless it says that it works in place. Shapes must match: none broadcasts.";

/// Adds each of these functions to a module.
macro_rules! add {
    ($module:expr, $($function:ident),* $(,)?) => {{
        $($module.add_function(wrap_pyfunction!($function, $module)?)?;)*
        Ok(())
    }};
}
use add;

pub fn module(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    let module = PyModule::new(py, "policy_kernels.kernels")?;
    module.setattr("__doc__", DOC)?;
    for add_to in
        [costs::add_to, elementwise::add_to, networks::add_to, returns::add_to, weights::add_to]
    {
        add_to(&module)?;
    }
    // Every name is public, so the stub need not repeat the list.
    module.delattr("__all__")?;
    Ok(module)
}
