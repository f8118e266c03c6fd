//! Both Sinkhorn solvers, on a problem whose kernel underflows and on one with forbidden pairs.

use policy_kernels::sinkhorn::{Options, Sinkhorn, fixed};
use rand_core::Rng;

use super::{Arena, Draws, Number, Verdict, expect, expect_within};

const A: [f64; 3] = [0.5, 0.3, 0.2];
const B: [f64; 3] = [0.25, 0.35, 0.4];
const COST: [f64; 9] = [0.9, 1.3, 1.7, 1.2, 0.95, 1.4, 1.6, 1.25, 0.85];
const PLAN: [f64; 9] = [0.25, 0.05, 0.2, 0.0, 0.3, 0.0, 0.0, 0.0, 0.2];
/// Five open pairs that form a tree leave only one plan, which is also the one above.
const KERNEL: [f64; 9] = [1.0, 2.0, 3.0, 0.0, 4.0, 0.0, 0.0, 0.0, 5.0];

pub(super) fn sinkhorn<T: Number>(_: Arena<'_>) -> Verdict {
    let (mut solver, mut plan, options) =
        (Sinkhorn::<T, 3, 3>::new(), [T::zero(); 9], Options::default());
    let (a, b, tolerance) =
        (A.map(T::from_f64), B.map(T::from_f64), if size_of::<T>() == 4 { 1e-5 } else { 1e-9 });
    solver.solve(&COST.map(T::from_f64), &a, &b, T::from_f64(0.001), &options)?.plan(&mut plan)?;
    expect_within(&plan, &PLAN, tolerance)?;
    solver.balance(&KERNEL.map(T::from_f64), &a, &b, &options)?.plan(&mut plan)?;
    expect_within(&plan, &PLAN, tolerance)
}

pub(super) fn fixed_point(_: Arena<'_>) -> Verdict {
    let (mut solver, options) = (fixed::Sinkhorn::<9, 7>::new(), fixed::Options::default());
    let quantize = |value: f64| (value * 65_536.0 + 0.5) as i32;
    let (a, b, mut plan) = (A.map(quantize), B.map(quantize), [0; 9]);
    solver.solve(&COST.map(quantize), &a, &b, quantize(0.001), &options)?.plan(&mut plan)?;
    expect(
        plan.into_iter().zip(PLAN).all(|(found, expected)| found.abs_diff(quantize(expected)) <= 2),
    )?;
    solver.balance(&KERNEL.map(quantize), &a, &b, &options)?.plan(&mut plan)?;
    expect(
        plan.into_iter().zip(PLAN).all(|(found, expected)| found.abs_diff(quantize(expected)) <= 2),
    )?;

    // A large mass shows every bit of the solver's arithmetic. Each target must give this digest.
    let (mut draws, mut digest, mut plan) = (Draws(7), 0_u32, [0; 63]);
    for epsilon in [6_554, 655, 66, 0] {
        let matrix = [(); 63].map(|()| (draws.next_u32() >> 16) as i32);
        let (a, b) = ([7 << 24; 9], [9 << 24; 7]);
        let solution = if epsilon > 0 {
            solver.solve(&matrix, &a, &b, epsilon, &options)?
        } else {
            solver.balance(&matrix, &a, &b, &options)?
        };
        solution.plan(&mut plan)?;
        digest = plan.iter().fold(digest ^ solution.passes(), |digest, &cell| {
            digest.wrapping_mul(31).wrapping_add(cell as u32)
        });
    }
    expect(digest == 0x6885_0aa6)
}
