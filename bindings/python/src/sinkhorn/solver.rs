//! A floating-point solver in one precision, and what it gives.

use numpy::{Element, PyArray1};
use policy_kernels::sinkhorn::{Imitation, Options, SliceSinkhorn, Solution};
use policy_kernels::{Error, Real};
use pyo3::prelude::*;

use crate::arrays::{Input, Object, filled, zeros};
use crate::error::Outcome;

/// A transport plan, and what else the solver found.
#[pyclass(module = "policy_kernels", frozen, get_all)]
pub struct Transport {
    /// The mass that moves from each row to each column.
    plan: Py<PyAny>,
    /// The sum of `plan * cost`, or `None` if a kernel was balanced.
    cost: Option<f64>,
    /// The rows' potentials: `plan = exp((f[:, None] + g - cost) / epsilon)`.
    f: Py<PyAny>,
    /// The columns' potentials.
    g: Py<PyAny>,
    /// The epsilon of this plan. It is larger than the one asked for until the solver is nearly done.
    epsilon: f64,
    /// The passes over the matrix so far.
    passes: u32,
    /// The L1 distance from the plan's row sums to `a`, as a share of the mass.
    row_residual: f64,
    /// The L1 distance from the plan's column sums to `b`, as a share of the mass.
    column_residual: f64,
}

/// What to do with a matrix and its marginals.
#[derive(Clone, Copy)]
pub enum Call<T> {
    Solve(T, Options),
    Balance(Options),
    Iterate(T, u32),
}

/// A copy of the last problem's matrix, which `resume` and the transport cost need.
struct Matrix<T> {
    values: Vec<T>,
    shape: [usize; 2],
    is_cost: bool,
}

pub struct Solver<'a, T> {
    solver: SliceSinkhorn<'a, T>,
    last: Option<Matrix<T>>,
}

impl<'a, T: Real + Element + bytemuck::Zeroable + Into<f64>> Solver<'a, T> {
    pub fn new(memory: &'a mut [T], rows: usize, columns: usize) -> Outcome<Self> {
        Ok(Self { solver: SliceSinkhorn::new(memory, rows, columns)?, last: None })
    }

    pub fn start(&mut self, call: Call<T>, [matrix, a, b]: [&Object<'_>; 3]) -> Outcome<Transport> {
        let (py, matrix) = (matrix.py(), Matrix::new(matrix, !matches!(call, Call::Balance(_)))?);
        // Other threads run during the call, and could change the caller's arrays.
        let a = Input::<T>::with_shape("a", a, &matrix.shape[..1])?.to_vec();
        let b = Input::<T>::with_shape("b", b, &matrix.shape[1..])?.to_vec();
        let (solver, values) = (&mut self.solver, &matrix.values);
        let outcome = py.detach(|| {
            let solution = match call {
                Call::Solve(epsilon, options) => solver.solve(values, &a, &b, epsilon, &options),
                Call::Balance(options) => solver.balance(values, &a, &b, &options),
                Call::Iterate(epsilon, times) => solver.iterate(values, &a, &b, epsilon, times),
            };
            solution.map(drop)
        });
        self.keep(matrix, outcome)?;
        self.solution(py)
    }

    pub fn resume(&mut self, py: Python<'_>, options: &Options) -> Outcome<Transport> {
        let (solver, last) = (&mut self.solver, self.last.as_ref().ok_or(Error::NoSolution)?);
        py.detach(|| solver.resume(&last.values, options).map(drop))?;
        self.solution(py)
    }

    pub fn solution(&mut self, py: Python<'_>) -> Outcome<Transport> {
        self.last.as_ref().ok_or(Error::NoSolution)?.transport(py, &self.solver.solution()?)
    }

    pub fn imitate<'py>(
        &mut self,
        cost: &Object<'py>,
        settings: &Imitation<T>,
    ) -> Outcome<Object<'py>> {
        let (py, cost) = (cost.py(), Matrix::new(cost, true)?);
        let (solver, mut rewards) = (&mut self.solver, zeros(cost.shape[0])?);
        let outcome =
            py.detach(|| solver.imitation_rewards(&mut rewards, &cost.values, settings).map(drop));
        self.keep(cost, outcome)?;
        Ok(PyArray1::from_vec(py, rewards).into_any())
    }

    /// Keeps the matrix if the solver now holds a plan for it.
    fn keep(&mut self, matrix: Matrix<T>, outcome: Result<(), Error>) -> Outcome {
        match outcome {
            Ok(()) | Err(Error::NotConverged { .. }) => self.last = Some(matrix),
            Err(Error::Stranded { .. } | Error::Infeasible) => self.last = None,
            // A refused argument leaves the solver as it was.
            Err(_) => {}
        }
        Ok(outcome?)
    }
}

impl<T: Real + Element + bytemuck::Zeroable + Into<f64>> Matrix<T> {
    fn new(matrix: &Object<'_>, is_cost: bool) -> Outcome<Self> {
        let matrix = Input::with_axes(if is_cost { "cost" } else { "kernel" }, matrix, 2)?;
        let mut values = zeros(matrix.len())?;
        values.copy_from_slice(&matrix);
        Ok(Self { values, shape: [matrix.shape()[0], matrix.shape()[1]], is_cost })
    }

    fn transport(&self, py: Python<'_>, solution: &Solution<'_, T>) -> Outcome<Transport> {
        let (mut f, mut g) = (zeros(self.shape[0])?, zeros(self.shape[1])?);
        solution.potentials(&mut f, &mut g)?;
        let cost = self.is_cost.then(|| solution.transport_cost(&self.values)).transpose()?;
        Ok(Transport {
            plan: filled(py, &self.shape, |plan| Ok(solution.plan(plan)?))?.unbind(),
            cost: cost.map(Into::into),
            f: PyArray1::from_vec(py, f).into_any().unbind(),
            g: PyArray1::from_vec(py, g).into_any().unbind(),
            epsilon: solution.epsilon().into(),
            passes: solution.passes(),
            row_residual: solution.row_residual().into(),
            column_residual: solution.column_residual().into(),
        })
    }
}
