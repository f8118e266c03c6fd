//! Optimal transport in Q16.16 integers.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use policy_kernels::Error;
use policy_kernels::sinkhorn::fixed::{self, Options, SliceSinkhorn};

use crate::arena::{Arena, room, total};
use crate::pointers::{area, input, output, required};
use crate::status::{attempt, pk_error, pk_status};

/// 1 in Q16.16.
pub const PK_FIXED_ONE: i32 = 65_536;
/// The cost that forbids a pair.
pub const PK_FIXED_FORBIDDEN: i32 = 2_147_483_647;

const _: () = assert!(PK_FIXED_ONE == fixed::ONE && PK_FIXED_FORBIDDEN == fixed::FORBIDDEN);

/// A solver of entropic optimal transport in Q16.16. Its functions link no floating point.
pub struct pk_fixed_sinkhorn(SliceSinkhorn<'static>);

/// When a solver stops, and where it starts. A field of 0, or NULL for the whole, means the default.
#[repr(C)]
pub struct pk_fixed_sinkhorn_options {
    /// The L1 error of the marginals at which to stop, as a Q16.16 share of the mass. 2 by default.
    pub tolerance: i32,
    /// The most passes over the matrix in this call. 1,000 by default.
    pub max_passes: u32,
    /// Whether to go on from the last call's potentials, as after `PK_NOT_CONVERGED`.
    pub warm_start: bool,
}

fn options(given: Option<&pk_fixed_sinkhorn_options>) -> Options {
    let default = Options::default();
    given.map_or(default, |given| Options {
        tolerance: if given.tolerance == 0 { default.tolerance } else { given.tolerance },
        max_passes: if given.max_passes == 0 { default.max_passes } else { given.max_passes },
        warm_start: given.warm_start,
    })
}

fn memory_size(rows: usize, columns: usize) -> Result<usize, Error> {
    let [words, potentials] = SliceSinkhorn::memory_lens(rows, columns);
    total(&[room::<u32>(words), room::<i64>(potentials), room::<pk_fixed_sinkhorn>(1)])
}

/// Gives the memory that a solver needs for problems of up to `rows` by `columns`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_fixed_sinkhorn_size(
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
pub unsafe extern "C" fn pk_fixed_sinkhorn_init(
    solver: Option<&mut MaybeUninit<*mut pk_fixed_sinkhorn>>,
    memory: *mut c_void,
    memory_size: usize,
    rows: usize,
    columns: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (handle, needed) = (required("solver", solver)?, self::memory_size(rows, columns)?);
        let mut arena = Arena::new("memory", memory, memory_size, needed, &[])?;
        let [words, potentials] = SliceSinkhorn::memory_lens(rows, columns);
        let made =
            SliceSinkhorn::new(arena.zeros(words)?, arena.zeros(potentials)?, rows, columns)?;
        handle.write(arena.place(pk_fixed_sinkhorn(made))?);
        Ok(())
    })
}

/// As `pk_sinkhorn_solve`. Each marginal's sum must fit in Q16.16.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_fixed_sinkhorn_solve(
    solver: Option<&mut pk_fixed_sinkhorn>,
    cost: *const i32,
    a: *const i32,
    rows: usize,
    b: *const i32,
    columns: usize,
    epsilon: i32,
    options: Option<&pk_fixed_sinkhorn_options>,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (a, b) = (input("a", a, rows)?, input("b", b, columns)?);
        let cost = input("cost", cost, area(rows, columns))?;
        required("solver", solver)?.0.solve(cost, a, b, epsilon, &self::options(options)).map(drop)
    })
}

/// As `pk_sinkhorn_balance`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_fixed_sinkhorn_balance(
    solver: Option<&mut pk_fixed_sinkhorn>,
    kernel: *const i32,
    a: *const i32,
    rows: usize,
    b: *const i32,
    columns: usize,
    options: Option<&pk_fixed_sinkhorn_options>,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (a, b) = (input("a", a, rows)?, input("b", b, columns)?);
        let kernel = input("kernel", kernel, area(rows, columns))?;
        required("solver", solver)?.0.balance(kernel, a, b, &self::options(options)).map(drop)
    })
}

/// Writes the last call's plan, even if that ran out of passes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_fixed_sinkhorn_plan(
    solver: Option<&mut pk_fixed_sinkhorn>,
    plan: *mut i32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        required("solver", solver)?.0.solution()?.plan(output("plan", plan, len, &[])?)
    })
}
