//! The `FixedSinkhorn` class.

#![expect(clippy::too_many_arguments, reason = "Python passes them by name")]

use policy_kernels::sinkhorn::fixed::{self, Options, SliceSinkhorn, Solution};
use pyo3::prelude::*;
use self_cell::{MutBorrow, self_cell};

use super::MAX_SOLVER_GIB;
use crate::arrays::{Input, Object, filled, zeros, zeros_up_to};
use crate::error::{Outcome, refusal};

self_cell! {
    struct Owned {
        owner: MutBorrow<(Vec<u32>, Vec<i64>)>,
        #[not_covariant]
        dependent: SliceSinkhorn,
    }
}

/// The solver for chips without an FPU, for problems of up to `rows` by `columns`.
///
/// Every number is an integer in Q16.16, so `ONE` stands for 1, and the results are the chip's, bit
/// for bit. After `NotConvergedError`, call again with `warm_start` to go on.
#[pyclass(module = "policy_kernels")]
pub struct FixedSinkhorn(Owned);

/// A transport plan in Q16.16.
#[pyclass(module = "policy_kernels", frozen, get_all)]
pub struct FixedTransport {
    /// The mass that moves from each row to each column.
    plan: Py<PyAny>,
    /// The sum of `plan * cost`, or `None` if a kernel was balanced.
    cost: Option<i64>,
    /// The L1 distance from the column sums to `b`, as a share of the mass.
    residual: i32,
    /// The passes over the matrix in this call.
    passes: u32,
}

#[pymethods]
impl FixedSinkhorn {
    /// The integer that stands for 1.
    #[classattr]
    const ONE: i32 = fixed::ONE;
    /// The cost that forbids a pair.
    #[classattr]
    const FORBIDDEN: i32 = fixed::FORBIDDEN;

    #[new]
    fn new(rows: usize, columns: usize) -> Outcome<Self> {
        let [words, potentials] = SliceSinkhorn::memory_lens(rows, columns);
        let memory = (zeros_up_to("the solver", words, MAX_SOLVER_GIB)?, zeros(potentials)?);
        let owned = Owned::try_new(MutBorrow::new(memory), |memory| {
            let (words, potentials) = memory.borrow_mut();
            SliceSinkhorn::new(words, potentials, rows, columns)
        });
        Ok(Self(owned?))
    }

    /// As `Sinkhorn.solve`, in Q16.16.
    #[pyo3(signature = (cost, a, b, epsilon, *, tolerance = 2, max_passes = 1_000, warm_start = false))]
    fn solve<'py>(
        &mut self,
        cost: &Object<'py>,
        a: &Object<'py>,
        b: &Object<'py>,
        epsilon: i32,
        tolerance: i32,
        max_passes: u32,
        warm_start: bool,
    ) -> Outcome<FixedTransport> {
        let (py, ([cost, a, b], shape)) = (cost.py(), problem("cost", [cost, a, b])?);
        let options = Options { tolerance, max_passes, warm_start };
        self.0.with_dependent_mut(|_, solver| {
            let solution = py.detach(|| solver.solve(&cost, &a, &b, epsilon, &options))?;
            transport(py, &solution, &shape, Some(solution.transport_cost(&cost)?))
        })
    }

    /// As `Sinkhorn.balance`, in Q16.16.
    #[pyo3(signature = (kernel, a, b, *, tolerance = 2, max_passes = 1_000, warm_start = false))]
    fn balance<'py>(
        &mut self,
        kernel: &Object<'py>,
        a: &Object<'py>,
        b: &Object<'py>,
        tolerance: i32,
        max_passes: u32,
        warm_start: bool,
    ) -> Outcome<FixedTransport> {
        let (py, ([kernel, a, b], shape)) = (kernel.py(), problem("kernel", [kernel, a, b])?);
        let options = Options { tolerance, max_passes, warm_start };
        self.0.with_dependent_mut(|_, solver| {
            transport(py, &py.detach(|| solver.balance(&kernel, &a, &b, &options))?, &shape, None)
        })
    }
}

/// A matrix and its marginals as integers, and the matrix's shape.
fn problem(
    name: &'static str,
    [matrix, a, b]: [&Object<'_>; 3],
) -> Outcome<([Vec<i32>; 3], [usize; 2])> {
    let matrix = Input::with_axes(name, matrix, 2)?;
    let shape = [matrix.shape()[0], matrix.shape()[1]];
    let (a, b) = (Input::with_shape("a", a, &shape[..1])?, Input::with_shape("b", b, &shape[1..])?);
    Ok(([integers(name, &matrix)?, integers("a", &a)?, integers("b", &b)?], shape))
}

/// NumPy's own cast would wrap a large number, and drop a fraction.
fn integers(name: &str, values: &[f64]) -> Outcome<Vec<i32>> {
    let exact = |&value: &f64| match value as i32 {
        integer if f64::from(integer) == value => Ok(integer),
        _ => Err(refusal(format_args!("{name}: expected Q16.16 integers, found {value}"))),
    };
    values.iter().map(exact).collect()
}

fn transport(
    py: Python<'_>,
    solution: &Solution<'_>,
    shape: &[usize],
    cost: Option<i64>,
) -> Outcome<FixedTransport> {
    let plan = filled(py, shape, |plan| Ok(solution.plan(plan)?))?.unbind();
    Ok(FixedTransport { plan, cost, residual: solution.residual(), passes: solution.passes() })
}
