//! Optimal transport in floating point.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use policy_kernels::Error;
use policy_kernels::sinkhorn::{Imitation, Options, SliceSinkhorn, cost};

use crate::arena::{Arena, room, total};
use crate::pointers::{area, input, output, required, span};
use crate::status::{attempt, pk_error, pk_status};

/// A solver of entropic optimal transport. It keeps its last solution.
pub struct pk_sinkhorn(SliceSinkhorn<'static, f32>);

/// When a solver stops, and where it starts. A field of 0, or NULL for the whole, means the default.
#[repr(C)]
pub struct pk_sinkhorn_options {
    /// The L1 error of the marginals at which to stop, as a share of the mass. 1e-5 by default.
    pub tolerance: f32,
    /// The most passes over the matrix in this call. 10,000 by default.
    pub max_passes: u32,
    /// Whether to start from the last call's potentials.
    pub warm_start: bool,
}

/// How far a solver has come.
#[repr(C)]
pub struct pk_sinkhorn_progress {
    /// The passes over the matrix so far.
    pub passes: u32,
    /// The larger L1 error of the two marginals, as a share of the mass.
    pub residual: f32,
    /// The ε of the present plan, which is yours by the time the solver converges.
    pub epsilon: f32,
}

fn options(given: Option<&pk_sinkhorn_options>) -> Options {
    let default = Options::default();
    given.map_or(default, |given| Options {
        tolerance: Some(given.tolerance).filter(|&tolerance| tolerance != 0.0),
        max_passes: if given.max_passes == 0 { default.max_passes } else { given.max_passes },
        warm_start: given.warm_start,
    })
}

fn memory_size(rows: usize, columns: usize) -> Result<usize, Error> {
    total(&[room::<f32>(SliceSinkhorn::<f32>::memory_len(rows, columns)), room::<pk_sinkhorn>(1)])
}

/// Gives the memory that a solver needs for problems of up to `rows` by `columns`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_sinkhorn_size(
    size: Option<&mut MaybeUninit<usize>>,
    rows: usize,
    columns: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        required("size", size)?.write(memory_size(rows, columns)?);
        Ok(())
    })
}

/// Makes a solver that holds no solution yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_sinkhorn_init(
    solver: Option<&mut MaybeUninit<*mut pk_sinkhorn>>,
    memory: *mut c_void,
    memory_size: usize,
    rows: usize,
    columns: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (handle, needed) = (required("solver", solver)?, self::memory_size(rows, columns)?);
        let mut arena = Arena::new("memory", memory, memory_size, needed, &[])?;
        let values = arena.zeros(SliceSinkhorn::<f32>::memory_len(rows, columns))?;
        handle.write(arena.place(pk_sinkhorn(SliceSinkhorn::new(values, rows, columns)?))?);
        Ok(())
    })
}

/// Finds the plan with row sums `a` and column sums `b` that minimises its total cost minus `epsilon`
/// times its entropy. `cost` is `rows` by `columns`, and +∞ forbids a pair.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_sinkhorn_solve(
    solver: Option<&mut pk_sinkhorn>,
    cost: *const f32,
    a: *const f32,
    rows: usize,
    b: *const f32,
    columns: usize,
    epsilon: f32,
    options: Option<&pk_sinkhorn_options>,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (a, b) = (input("a", a, rows)?, input("b", b, columns)?);
        let cost = input("cost", cost, area(rows, columns))?;
        required("solver", solver)?.0.solve(cost, a, b, epsilon, &self::options(options)).map(drop)
    })
}

/// Scales the rows and columns of a non-negative `kernel`, so that they sum to `a` and `b`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_sinkhorn_balance(
    solver: Option<&mut pk_sinkhorn>,
    kernel: *const f32,
    a: *const f32,
    rows: usize,
    b: *const f32,
    columns: usize,
    options: Option<&pk_sinkhorn_options>,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (a, b) = (input("a", a, rows)?, input("b", b, columns)?);
        let kernel = input("kernel", kernel, area(rows, columns))?;
        required("solver", solver)?.0.balance(kernel, a, b, &self::options(options)).map(drop)
    })
}

/// Goes on after `PK_NOT_CONVERGED`. `matrix` must be the cost or kernel of that call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_sinkhorn_resume(
    solver: Option<&mut pk_sinkhorn>,
    matrix: *const f32,
    len: usize,
    options: Option<&pk_sinkhorn_options>,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let matrix = input("matrix", matrix, len)?;
        required("solver", solver)?.0.resume(matrix, &self::options(options)).map(drop)
    })
}

/// Matches a rollout of `rows` steps to a demonstration of `columns`, and rewards each step with minus its
/// share of the transport cost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_sinkhorn_imitation_rewards(
    solver: Option<&mut pk_sinkhorn>,
    rewards: *mut f32,
    cost: *const f32,
    rows: usize,
    columns: usize,
    epsilon: f32,
    options: Option<&pk_sinkhorn_options>,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let cost = input("cost", cost, area(rows, columns))?;
        let rewards = output("rewards", rewards, rows, &[span(cost)])?;
        let settings = Imitation { epsilon, options: self::options(options), ..Default::default() };
        required("solver", solver)?.0.imitation_rewards(rewards, cost, &settings).map(drop)
    })
}

/// Writes the last call's plan, even if that ran out of passes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_sinkhorn_plan(
    solver: Option<&mut pk_sinkhorn>,
    plan: *mut f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        required("solver", solver)?.0.solution()?.plan(output("plan", plan, len, &[])?)
    })
}

/// Gives the sum of the plan times `cost`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_sinkhorn_transport_cost(
    solver: Option<&mut pk_sinkhorn>,
    total: *mut f32,
    cost: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let cost = input("cost", cost, len)?;
        let total = output("total", total, 1, &[span(cost)])?;
        total.fill(required("solver", solver)?.0.solution()?.transport_cost(cost)?);
        Ok(())
    })
}

/// Writes `f` and `g` such that the plan is `exp((f + g − cost) / epsilon)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_sinkhorn_potentials(
    solver: Option<&mut pk_sinkhorn>,
    f: *mut f32,
    rows: usize,
    g: *mut f32,
    columns: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let f = output("f", f, rows, &[])?;
        let g = output("g", g, columns, &[span(f)])?;
        required("solver", solver)?.0.solution()?.potentials(f, g)
    })
}

/// Tells how far the last call came.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_sinkhorn_get_progress(
    solver: Option<&mut pk_sinkhorn>,
    progress: Option<&mut MaybeUninit<pk_sinkhorn_progress>>,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let solution = required("solver", solver)?.0.solution()?;
        let [rows, columns] = [solution.row_residual(), solution.column_residual()];
        required("progress", progress)?.write(pk_sinkhorn_progress {
            passes: solution.passes(),
            residual: if rows > columns { rows } else { columns },
            epsilon: solution.epsilon(),
        });
        Ok(())
    })
}

type CostKernel = fn(&mut [f32], &[f32], &[f32], usize) -> Result<(), Error>;

#[inline(always)]
unsafe fn costs(
    out: *mut f32,
    (x, rows): (*const f32, usize),
    (y, columns): (*const f32, usize),
    width: usize,
    kernel: CostKernel,
) -> Result<(), Error> {
    let (x, y) = (input("x", x, area(rows, width))?, input("y", y, area(columns, width))?);
    kernel(output("out", out, area(rows, columns), &[span(x), span(y)])?, x, y, width)
}

/// Writes `1 − cos θ` between each of `rows` points in `x` and each of `columns` points in `y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_cosine_cost(
    out: *mut f32,
    x: *const f32,
    rows: usize,
    y: *const f32,
    columns: usize,
    width: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || costs(out, (x, rows), (y, columns), width, cost::cosine))
}

/// Writes the squared distance between each of `rows` points in `x` and each of `columns` points in `y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_squared_distance_cost(
    out: *mut f32,
    x: *const f32,
    rows: usize,
    y: *const f32,
    columns: usize,
    width: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || costs(out, (x, rows), (y, columns), width, cost::squared_distance))
}
