//! Both Sinkhorn solvers, and the functions around them.

mod costs;
mod fixed;
mod plans;
mod progress;
mod slices;
#[path = "../support/mod.rs"]
mod support;

use policy_kernels::Error;
use policy_kernels::sinkhorn::{Options, Sinkhorn, Solution};
use support::transport::Problem;
use support::{Number, narrow, widen};

const INF: f64 = f64::INFINITY;

type Solver<T> = Sinkhorn<T, 64, 48>;

fn tolerance<T>() -> f64 {
    if size_of::<T>() == 4 { 1e-5 } else { 1e-9 }
}

fn plan_of<T: Number>(solution: &Solution<'_, T>, len: usize) -> Vec<f64> {
    let mut plan = vec![T::zero(); len];
    solution.plan(&mut plan).unwrap();
    widen(&plan)
}

fn solve<'s, T: Number>(
    solver: &'s mut Solver<T>,
    problem: &Problem,
    options: &Options,
) -> Result<Solution<'s, T>, Error> {
    solver.solve(
        &narrow(&problem.cost),
        &narrow(&problem.a),
        &narrow(&problem.b),
        T::from_f64(problem.epsilon),
        options,
    )
}

/// Solves with default options, and rechecks the plan's marginals in `f64`.
#[track_caller]
fn checked_plan<T: Number>(problem: &Problem) -> Vec<f64> {
    let mut solver = Solver::<T>::new();
    let solution = solve(&mut solver, problem, &Options::default())
        .unwrap_or_else(|error| panic!("{error}: {problem:?}"));
    let plan = plan_of(&solution, problem.cost.len());
    assert!(problem.marginal_error(&plan) <= tolerance::<T>(), "{problem:?}");
    plan
}
