//! The fixed-point Sinkhorn solver, against the `f64` one. Tests build with overflow checks, so a
//! silent wrap would fail them.

use policy_kernels::sinkhorn::fixed::{FORBIDDEN, ONE, Options, Sinkhorn};
use policy_kernels::{Error, sinkhorn};
use rand::RngExt;

use crate::support::transport::{Problem, distance};
use crate::support::{assert_refused, rng};

fn quantize(values: &[f64]) -> Vec<i32> {
    values.iter().map(|value| (value * 65_536.0).round() as i32).collect()
}

fn real(values: &[i32]) -> Vec<f64> {
    values
        .iter()
        .map(|&value| if value == FORBIDDEN { f64::INFINITY } else { f64::from(value) / 65_536.0 })
        .collect()
}

/// The `f64` plan for quantised input, or `None` if quantising has made the problem infeasible.
fn reference(matrix: &[i32], a: &[i32], b: &[i32], epsilon: Option<i32>) -> Option<Vec<f64>> {
    let (mut solver, options) =
        (sinkhorn::Sinkhorn::<f64, 16, 16>::new(), sinkhorn::Options::default());
    let (mut plan, a, mut b) = (real(matrix), real(a), real(b));
    let ratio = a.iter().sum::<f64>() / b.iter().sum::<f64>();
    b.iter_mut().for_each(|weight| *weight *= ratio);
    let result = match epsilon {
        Some(epsilon) => solver.solve(&plan, &a, &b, real(&[epsilon])[0], &options),
        None => solver.balance(&plan, &a, &b, &options),
    };
    result.ok()?.plan(&mut plan).unwrap();
    Some(plan)
}

#[test]
fn plans_are_within_2e_3_of_f64() {
    let (mut solver, mut rng, mut compared) = (Sinkhorn::<16, 16>::new(), rng(1), 0);
    for round in 0..3_000 {
        let problem = Problem::random(16, &mut rng);
        let (a, b) = (quantize(&problem.a), quantize(&problem.b));
        let kernel: Vec<f64> = problem.cost.iter().map(|cost| 1e3 * (-15.0 * cost).exp()).collect();
        let (matrix, epsilon) = if round % 3 == 0 {
            (quantize(&kernel), None)
        } else {
            (quantize(&problem.cost), Some(quantize(&[problem.epsilon])[0]))
        };
        let Some(expected) = reference(&matrix, &a, &b, epsilon) else { continue };

        let options = Options { warm_start: round >= 2_000, ..Options::default() };
        let result = match epsilon {
            Some(epsilon) => solver.solve(&matrix, &a, &b, epsilon, &options),
            None => solver.balance(&matrix, &a, &b, &options),
        };
        let (solution, mut plan) =
            (result.unwrap_or_else(|error| panic!("{error}: {problem:?}")), matrix.clone());
        solution.plan(&mut plan).unwrap();
        assert!(distance(&real(&plan), &expected) <= 2e-3, "{problem:?}");
        assert!(solution.residual() <= options.tolerance);
        if epsilon.is_some() {
            let total: f64 = real(&matrix)
                .iter()
                .zip(&expected)
                .filter(|(cost, _)| cost.is_finite())
                .map(|(cost, mass)| cost * mass)
                .sum();
            assert!(
                (solution.transport_cost(&matrix).unwrap() as f64 / 65_536.0 - total).abs() < 2e-4
            );
        }
        compared += 1;
    }
    assert!(compared > 2_950);
}

#[test]
fn large_plans_meet_the_tolerance() {
    fn check<const ROWS: usize, const COLUMNS: usize>() {
        let (mut solver, mut rng) = (Box::new(Sinkhorn::<ROWS, COLUMNS>::new()), rng(5));
        // The larger the mass, the less the rounding of the plan's cells hides.
        let mass = 2_000_000_000 / (ROWS * COLUMNS) * (ROWS * COLUMNS);
        let [a, b] = [ROWS, COLUMNS].map(|len| vec![(mass / len) as i32; len]);
        for (most, epsilon) in [(0, ONE), (ONE, ONE), (ONE, ONE / 20)] {
            let cost: Vec<i32> = (0..ROWS * COLUMNS).map(|_| rng.random_range(0..=most)).collect();
            let (options, mut plan) = (Options::default(), cost.clone());
            solver.solve(&cost, &a, &b, epsilon, &options).unwrap().plan(&mut plan).unwrap();
            let problem = Problem { cost: real(&cost), a: real(&a), b: real(&b), epsilon: 1.0 };
            let error = problem.marginal_error(&real(&plan));
            assert!(error <= real(&[options.tolerance])[0], "{error} at {ROWS} by {COLUMNS}");
        }
    }
    let thread = std::thread::Builder::new().stack_size(64 << 20);
    let all = || {
        check::<30_000, 3>();
        check::<200, 200>();
        check::<3, 400>();
    };
    thread.spawn(all).unwrap().join().unwrap();
}

#[test]
fn a_triangle_of_ones_balances_to_the_identity() {
    const N: usize = 128;
    let mut solver = Box::new(Sinkhorn::<N, N>::new());
    let mut plan: Vec<i32> = (0..N * N).map(|at| ONE * i32::from(at / N <= at % N)).collect();
    let solution = solver.balance(&plan, &[ONE; N], &[ONE; N], &Options::default()).unwrap();
    solution.plan(&mut plan).unwrap();
    assert!(plan.iter().step_by(N + 1).all(|cell| ONE - cell <= 2 * N as i32));
}

#[test]
fn a_warm_start_converges_wherever_a_cold_one_does() {
    let (mut solver, mut rng, mut compared) = (Sinkhorn::<8, 8>::new(), rng(6), 0);
    let mut converges = |problem: &Problem, warm_start| {
        let [cost, a, b, epsilon] =
            [&*problem.cost, &problem.a, &problem.b, &[problem.epsilon]].map(quantize);
        let options = Options { warm_start, ..Options::default() };
        solver.solve(&cost, &a, &b, epsilon[0], &options).is_ok()
    };
    for round in 0..1_000 {
        let [before, problem] =
            [(); 2].map(|()| Problem::with_huge_costs(2 + round % 7, 3e4, &mut rng));
        if converges(&problem, false) && converges(&before, false) {
            assert!(converges(&problem, true), "{problem:?} after {before:?}");
            compared += 1;
        }
    }
    assert!(compared >= 990, "{compared}");
}

#[test]
fn extreme_values_never_wrap() {
    let (mut solver, mut rng) = (Sinkhorn::<4, 4>::new(), rng(2));
    let mut solved = 0;
    for round in 0..3_000 {
        let mut pick = |choices: &[i32]| choices[rng.random_range(0..choices.len())];
        let cost = [(); 16].map(|()| pick(&[i32::MIN, -ONE, 0, 1, ONE, i32::MAX - 1, FORBIDDEN]));
        let cost = if round % 3 == 0 { cost } else { cost.map(|cost| cost.min(FORBIDDEN - 1)) };
        let a = [(); 4].map(|()| pick(&[0, 1, ONE, i32::MAX / 4]));
        let (b, epsilon) = ([a[2], a[0], a[3], a[1]], pick(&[1, 66, ONE, i32::MAX]));
        let options = Options { warm_start: round % 2 == 0, ..Options::default() };
        let result = match round % 5 {
            0 => solver.balance(&cost.map(i32::saturating_abs), &a, &b, &options),
            _ => solver.solve(&cost, &a, &b, epsilon, &options),
        };
        let (solution, mut plan) = match result {
            Ok(solution) => (solution, [0; 16]),
            Err(error) => {
                let closed = cost.contains(&if round % 5 == 0 { 0 } else { FORBIDDEN });
                assert!(closed || a == [0; 4], "{error}: {cost:?} {a:?} {epsilon}");
                continue;
            }
        };
        solution.plan(&mut plan).unwrap();
        solution.transport_cost(&cost).unwrap();
        let problem = Problem { cost: real(&cost), a: real(&a), b: real(&b), epsilon: 1.0 };
        assert!(
            problem.marginal_error(&real(&plan))
                <= 4e-5 + 16.0 / a.iter().map(|&a| f64::from(a)).sum::<f64>()
        );
        solved += 1;
    }
    assert!(solved > 2_500, "{solved}");
}

#[test]
fn warm_starts_of_one_pass_add_up_to_one_solve() {
    let (mut rng, mut compared) = (rng(3), 0);
    for _ in 0..100 {
        let Problem { cost, a, b, .. } = Problem::random(12, &mut rng);
        let [cost, a, b] = [cost, a, b].map(|values| quantize(&values));
        let [mut whole, mut stepwise] = [(); 2].map(|()| Sinkhorn::<12, 12>::new());
        let Ok(passes) =
            whole.solve(&cost, &a, &b, 200, &Options::default()).map(|solution| solution.passes())
        else {
            continue;
        };
        let options = Options { warm_start: true, max_passes: 1, ..Options::default() };
        for pass in 1..=passes {
            let result = stepwise.solve(&cost, &a, &b, 200, &options);
            assert_eq!(matches!(result, Err(Error::NotConverged { passes: 1, .. })), pass < passes);
        }
        let [whole, stepwise] = [whole, stepwise].map(|mut solver| {
            let mut plan = cost.clone();
            solver.solution().unwrap().plan(&mut plan).unwrap();
            plan
        });
        assert_eq!(whole, stepwise);
        compared += 1;
    }
    // Quantising makes a few banded problems infeasible.
    assert!(compared >= 95, "{compared}");
}

#[test]
fn a_drifting_problem_keeps_its_epsilon_and_an_infeasible_one_leaves_no_trace() {
    let (mut solver, half) = (Sinkhorn::<2, 2>::new(), [ONE / 2; 2]);
    let (cost, warm) = ([0, ONE, ONE, 0], Options { warm_start: true, ..Options::default() });
    for _ in 0..50 {
        let result =
            solver.solve(&[0, FORBIDDEN, FORBIDDEN, 0], &[ONE / 4, 3 * ONE / 4], &half, 66, &warm);
        assert!(matches!(result, Err(Error::NotConverged { .. })));
    }
    assert!(solver.solve(&cost, &[3 * ONE / 4, ONE / 4], &half, 66, &warm).unwrap().passes() < 100);
    for tick in 1..100 {
        let a = [3 * ONE / 4 + 100 * tick, ONE / 4 - 100 * tick];
        // A refusal would leave the last plan, whose stage is 0 too.
        let result = solver.solve(&cost, &a, &half, 66, &Options { max_passes: 1, ..warm });
        assert!(matches!(result, Err(Error::NotConverged { passes: 1, .. })));
        assert_eq!(solver.solution().unwrap().stage(), 0);
    }
    assert!(
        solver
            .solve(
                &cost,
                &[ONE / 4, 3 * ONE / 4],
                &half,
                66,
                &Options { max_passes: 1, ..Options::default() }
            )
            .is_err()
    );
    assert_eq!(solver.solution().unwrap().stage(), 3);
}

#[test]
fn quantised_masses_are_accepted_and_bad_input_is_not() {
    let (mut solver, options, half) = (Sinkhorn::<3, 2>::new(), Options::default(), [ONE / 2; 2]);
    assert_eq!(solver.solution().unwrap_err(), Error::NoSolution);
    assert!(solver.solve(&[0; 6], &[ONE / 3; 3], &half, ONE, &options).is_ok());
    solver.balance(&[ONE; 4], &half, &half, &options).unwrap();

    assert_refused("b", solver.solve(&[0; 4], &half, &[ONE / 2, ONE / 2 + 6], ONE, &options));
    assert_refused("b", solver.solve(&[0; 6], &half, &[ONE / 3; 3], ONE, &options));
    assert_refused("cost", solver.solve(&[0; 5], &half, &half, ONE, &options));
    assert_refused("epsilon", solver.solve(&[0; 4], &half, &half, 0, &options));
    assert_refused("a", solver.solve(&[0; 4], &[-1, ONE], &half, ONE, &options));
    assert_refused("sum of a", solver.solve(&[0; 4], &[0; 2], &[0; 2], ONE, &options));
    assert_refused(
        "sum of a",
        solver.solve(&[0; 4], &[i32::MAX; 2], &[i32::MAX; 2], ONE, &options),
    );
    assert_refused("kernel", solver.balance(&[1, 1, -1, 1], &half, &half, &options));
    assert_refused("a", solver.balance(&[1, 1, 0, 0], &half, &half, &options));
    assert_refused("a", solver.balance(&[1, 0, 0, 1], &half, &[ONE, 0], &options));
    assert_refused("b", solver.solve(&[0, FORBIDDEN, 0, FORBIDDEN], &half, &half, ONE, &options));
    assert_refused(
        "tolerance",
        solver.balance(&[1; 4], &half, &half, &Options { tolerance: 0, ..options }),
    );
    let mut plan = [0; 4];
    solver.solution().unwrap().plan(&mut plan).unwrap();
    assert_eq!(plan, [16_384; 4]);
    assert_eq!(format!("{solver:?}"), "Sinkhorn { shape: [2, 2], .. }");

    let infeasible = solver.balance(&[1, 0, 0, 1], &[3 * ONE / 4, ONE / 4], &half, &options);
    assert!(
        matches!(infeasible, Err(Error::NotConverged { passes: 1_000, residual }) if (f64::from(residual) - 0.5).abs() < 1e-3)
    );
    assert!(solver.solution().unwrap().residual().abs_diff(ONE / 2) <= 1);
}

#[test]
fn the_transport_cost_is_rounded_to_the_nearest_step() {
    let mut solver = Sinkhorn::<1, 1>::new();
    for (mass, cost, expected) in [(ONE / 4, 5, 1), (ONE / 4, 7, 2), (ONE / 4, -7, -2)] {
        let solution = solver.solve(&[cost], &[mass], &[mass], ONE, &Options::default()).unwrap();
        assert_eq!(solution.transport_cost(&[cost]), Ok(expected));
    }
}

/// The arithmetic is exact, so any change to the choice of steps shows in these counts. One that lowers
/// them is welcome.
#[test]
fn passes_are_as_recorded() {
    let (mut solver, mut rng, mut passes) = (Sinkhorn::<12, 12>::new(), rng(4), [0; 2]);
    for round in 0..600 {
        let (rows, columns) = (rng.random_range(2..=12), rng.random_range(11..=12));
        let cost: Vec<i32> = (0..rows * columns).map(|_| rng.random_range(0..ONE)).collect();
        let mut weights = |count| -> Vec<i32> {
            let mut weights: Vec<i32> =
                (1..count).map(|_| ONE >> rng.random_range(4..14)).collect();
            weights.push(ONE - weights.iter().sum::<i32>());
            weights
        };
        let (a, b) = (weights(rows), weights(columns));
        let options = Options { warm_start: round % 2 == 1, ..Options::default() };
        passes[round % 2] +=
            solver.solve(&cost, &a, &b, [7, 66, 655][round % 3], &options).unwrap().passes();
    }
    assert_eq!(passes, [15_423, 18_417]);
}
