//! The native half of the Python package. It turns arrays into slices and errors into exceptions.

mod agent;
mod arrays;
#[path = "../../../src/bin/policy-kernels/main.rs"]
#[expect(dead_code, reason = "Python starts the command, so its `main` is not called")]
mod command;
mod error;
mod kernels;
mod policy;
mod sinkhorn;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::agent::{Agent, Losses, describe_state_dict};
    #[pymodule_export]
    use crate::error::{Error, NotConvergedError};
    #[pymodule_export]
    use crate::policy::{Accuracy, Policy};
    #[pymodule_export]
    use crate::sinkhorn::{FixedSinkhorn, FixedTransport, Sinkhorn, Transport};

    /// The instruction set that the kernels use on this machine, such as "avx2" or "neon".
    #[pyfunction]
    fn backend() -> &'static str {
        policy_kernels::backend()
    }

    /// Runs the `policy-kernels` command, and gives its exit status.
    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| crate::command::execute(arguments))
    }

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        let py = module.py();
        // `import` finds a module that has no file only if it is listed here.
        let modules = py.import("sys")?.getattr("modules")?;
        modules.set_item("policy_kernels.kernels", crate::kernels::module(py)?)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
