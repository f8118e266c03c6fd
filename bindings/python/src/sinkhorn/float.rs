//! The `Sinkhorn` class.

#![expect(clippy::too_many_arguments, reason = "Python passes them by name")]

use numpy::PyArrayDescr;
use numpy::prelude::*;
use policy_kernels::sinkhorn::{Imitation, Options, SliceSinkhorn};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use self_cell::{MutBorrow, self_cell};

use super::MAX_SOLVER_GIB;
use super::solver::{Call, Solver, Transport};
use crate::arrays::{Object, zeros_up_to};
use crate::error::Outcome;

macro_rules! owned {
    ($name:ident, $solver:ident, $float:ty) => {
        type $solver<'a> = Solver<'a, $float>;

        self_cell! {
            struct $name {
                owner: MutBorrow<Vec<$float>>,
                #[not_covariant]
                dependent: $solver,
            }
        }

        impl $name {
            fn with_capacity(rows: usize, columns: usize) -> Outcome<Self> {
                let len = SliceSinkhorn::<$float>::memory_len(rows, columns);
                let memory = MutBorrow::new(zeros_up_to("the solver", len, MAX_SOLVER_GIB)?);
                Self::try_new(memory, |memory| Solver::new(memory.borrow_mut(), rows, columns))
            }
        }
    };
}

owned!(Single, SingleSolver, f32);
owned!(Double, DoubleSolver, f64);

enum Precision {
    Single(Single),
    Double(Double),
}

/// Evaluates `$body` with the solver, whichever its precision.
macro_rules! either {
    ($class:expr, |$solver:ident| $body:expr) => {
        match &mut $class.0 {
            Precision::Single(owned) => owned.with_dependent_mut(|_, $solver| $body),
            Precision::Double(owned) => owned.with_dependent_mut(|_, $solver| $body),
        }
    };
}

/// Entropic optimal transport, for problems of up to `rows` by `columns`.
///
/// It computes in `dtype`, which is float32, as on a chip, unless you ask for float64. A call stops
/// when the marginals' L1 error is below `tolerance`: by default 1e-5 of the mass in float32, and
/// 1e-9 in float64. After `max_passes` it raises `NotConvergedError`. With `warm_start` it begins
/// from the last call's potentials.
#[pyclass(module = "policy_kernels")]
pub struct Sinkhorn(Precision);

#[pymethods]
impl Sinkhorn {
    #[new]
    #[pyo3(signature = (rows, columns, dtype = None))]
    fn new(
        py: Python<'_>,
        rows: usize,
        columns: usize,
        dtype: Option<&Object<'_>>,
    ) -> Outcome<Self> {
        let dtype =
            dtype.map_or(Ok(numpy::dtype::<f32>(py)), |dtype| PyArrayDescr::new(py, dtype))?;
        Ok(Self(match (dtype.kind(), dtype.itemsize()) {
            (b'f', 4) => Precision::Single(Single::with_capacity(rows, columns)?),
            (b'f', 8) => Precision::Double(Double::with_capacity(rows, columns)?),
            _ => {
                let message = format!("dtype: expected float32 or float64, found {dtype}");
                return Err(PyTypeError::new_err(message).into());
            }
        }))
    }

    /// The plan with row sums `a` and column sums `b` that minimises its cost minus `epsilon` times
    /// its entropy. An infinite cost forbids a pair.
    #[pyo3(signature = (
        cost, a, b, epsilon, *, tolerance = None, max_passes = 10_000, warm_start = false,
    ))]
    fn solve<'py>(
        &mut self,
        cost: &Object<'py>,
        a: &Object<'py>,
        b: &Object<'py>,
        epsilon: f64,
        tolerance: Option<f32>,
        max_passes: u32,
        warm_start: bool,
    ) -> Outcome<Transport> {
        let options = Options { tolerance, max_passes, warm_start };
        either!(self, |solver| solver.start(Call::Solve(epsilon as _, options), [cost, a, b]))
    }

    /// Scales the rows and columns of `kernel` until they sum to `a` and `b`.
    #[pyo3(signature = (kernel, a, b, *, tolerance = None, max_passes = 10_000, warm_start = false))]
    fn balance<'py>(
        &mut self,
        kernel: &Object<'py>,
        a: &Object<'py>,
        b: &Object<'py>,
        tolerance: Option<f32>,
        max_passes: u32,
        warm_start: bool,
    ) -> Outcome<Transport> {
        let options = Options { tolerance, max_passes, warm_start };
        either!(self, |solver| solver.start(Call::Balance(options), [kernel, a, b]))
    }

    /// Runs exactly so many textbook iterations, rows first. The plan need not meet `a`.
    fn iterate<'py>(
        &mut self,
        cost: &Object<'py>,
        a: &Object<'py>,
        b: &Object<'py>,
        epsilon: f64,
        iterations: u32,
    ) -> Outcome<Transport> {
        either!(self, |solver| solver.start(Call::Iterate(epsilon as _, iterations), [cost, a, b]))
    }

    /// Goes on with the last problem, from where the solver stopped.
    #[pyo3(signature = (*, tolerance = None, max_passes = 10_000))]
    fn resume(
        &mut self,
        py: Python<'_>,
        tolerance: Option<f32>,
        max_passes: u32,
    ) -> Outcome<Transport> {
        let options = Options { tolerance, max_passes, ..Options::default() };
        either!(self, |solver| solver.resume(py, &options))
    }

    /// The last problem's plan, even if the solver ran out of passes.
    fn solution(&mut self, py: Python<'_>) -> Outcome<Transport> {
        either!(self, |solver| solver.solution(py))
    }

    /// A reward for each step of a rollout: `-scale` times its cost in the match to a demonstration.
    ///
    /// `cost` has a row for each step of the rollout, and a column for each of the demonstration.
    #[pyo3(signature = (
        cost, *, epsilon = 0.01, scale = 1.0, tolerance = None, max_passes = 10_000, warm_start = false,
    ))]
    fn imitation_rewards<'py>(
        &mut self,
        cost: &Object<'py>,
        epsilon: f64,
        scale: f64,
        tolerance: Option<f32>,
        max_passes: u32,
        warm_start: bool,
    ) -> Outcome<Object<'py>> {
        let options = Options { tolerance, max_passes, warm_start };
        either!(self, |solver| {
            solver.imitate(cost, &Imitation { epsilon: epsilon as _, scale: scale as _, options })
        })
    }
}
