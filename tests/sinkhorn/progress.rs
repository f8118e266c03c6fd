//! The float solver on its way to a plan: stages, stops, warm starts, and how many passes it takes.

use policy_kernels::Error;
use policy_kernels::sinkhorn::Options;
use rand::RngExt;

use crate::support::transport::{Problem, distance};
use crate::support::{Number, narrow, rng, widen};
use crate::{INF, Solver, checked_plan, in_both_precisions, plan_of, solve, tolerance};

in_both_precisions!(
    resuming_changes_no_bit,
    warm_starts_save_passes_and_survive_a_cap,
    a_warm_start_converges_wherever_a_cold_one_does,
    capped_warm_starts_get_over_an_unrelated_problem,
    leaps_can_be_resumed,
    epsilon_starts_within_the_span_and_falls_by_four,
    an_unfinished_plan_has_the_form_of_its_own_epsilon,
    passes_stay_within_their_budgets,
);

fn resuming_changes_no_bit<T: Number>() {
    let (mut solver, mut rng) = (Solver::<T>::new(), rng(5));
    for round in 0..60 {
        let problem = Problem::random(16, &mut rng);
        let (options, cost) = (
            Options { max_passes: 1 + round % 3, ..Options::default() },
            narrow::<T>(&problem.cost),
        );
        let mut result = solve(&mut solver, &problem, &options).map(drop);
        let mut calls = 1;
        while let Err(Error::NotConverged { passes, residual }) = result {
            assert_eq!(passes, calls * options.max_passes);
            let error = problem.marginal_error(&plan_of(&solver.solution().unwrap(), cost.len()));
            assert!((error - f64::from(residual)).abs() < tolerance::<T>());
            (result, calls) = (solver.resume(&cost, &options).map(drop), calls + 1);
        }
        assert_eq!(plan_of(&solver.solution().unwrap(), cost.len()), checked_plan::<T>(&problem));
    }
}

fn warm_starts_save_passes_and_survive_a_cap<T: Number>() {
    let (mut solver, mut rng) = (Solver::<T>::new(), rng(6));
    let (mut cold_passes, mut warm_passes) = (0, 0);
    for round in 0..60 {
        let mut problem =
            Problem { epsilon: [0.003, 0.05][round % 2], ..Problem::random(16, &mut rng) };
        cold_passes += solve(&mut solver, &problem, &Options::default()).unwrap().passes();
        problem.cost.iter_mut().for_each(|cost| *cost += 1e-5 * rng.random::<f64>());
        warm_passes +=
            solve(&mut solver, &problem, &Options { warm_start: true, ..Options::default() })
                .unwrap()
                .passes();

        let (mut solver, options) = (
            Solver::<T>::new(),
            Options { warm_start: true, max_passes: [12, 1][round % 2], tolerance: Some(1e-4) },
        );
        (0..20_000)
            .find(|_| solve(&mut solver, &problem, &options).is_ok())
            .expect("each call makes progress");
        assert!(
            distance(
                &plan_of(&solver.solution().unwrap(), problem.cost.len()),
                &checked_plan::<f64>(&problem)
            ) < 2e-3
        );
    }
    assert!(2 * warm_passes < cold_passes, "{warm_passes} against {cold_passes}");
}

fn a_warm_start_converges_wherever_a_cold_one_does<T: Number>() {
    let (mut solver, mut rng, mut compared) = (Solver::<T>::new(), rng(12), 0);
    let (cold, warm) = (Options::default(), Options { warm_start: true, ..Options::default() });
    for round in 0..1_000 {
        let [before, problem] =
            [(); 2].map(|()| Problem::with_huge_costs(2 + round % 7, 1e9, &mut rng));
        let Ok(passes) = solve(&mut solver, &problem, &cold).map(|solution| solution.passes())
        else {
            continue;
        };
        let earlier = solve(&mut solver, &before, &cold);
        assert!(matches!(earlier, Ok(_) | Err(Error::NotConverged { .. })));
        let solution = solve(&mut solver, &problem, &warm)
            .unwrap_or_else(|error| panic!("{error}: {problem:?} after {before:?}"));
        assert!(solution.passes() <= 1_000 + passes);
        assert!(
            problem.marginal_error(&plan_of(&solution, problem.cost.len())) <= tolerance::<T>()
        );
        compared += 1;
    }
    assert!(compared >= 990, "{compared}");
}

fn capped_warm_starts_get_over_an_unrelated_problem<T: Number>() {
    let (mut solver, mut rng) = (Solver::<T>::new(), rng(13));
    let tick = Options { warm_start: true, max_passes: 12, tolerance: None };
    for round in 0..500 {
        let before = Problem::with_huge_costs(2 + round % 7, 1e9, &mut rng);
        let earlier = solve(&mut solver, &before, &Options::default());
        assert!(matches!(earlier, Ok(_) | Err(Error::NotConverged { .. })));
        let problem = Problem::with_columns(before.b.len(), &mut rng);
        let converges = (0..400).any(|_| match solve(&mut solver, &problem, &tick) {
            Ok(solution) => {
                assert!(solution.passes() <= tick.max_passes);
                true
            }
            Err(error) => {
                assert!(matches!(error, Error::NotConverged { passes: 12, .. }), "{error}");
                false
            }
        });
        assert!(converges, "{problem:?} after {before:?}");
    }
}

/// In each of these patterns, only the diagonal can carry mass, whatever the costs.
fn leaps_can_be_resumed<T: Number>() {
    const N: usize = 48;
    let (mut solver, mut rng) = (Solver::<T>::new(), rng(14));
    let one = Options { max_passes: 1, ..Options::default() };
    for (open, epsilon) in
        [(0..=47, 1.0), (-47..=0, 1.0), (0..=1, 1.0), (0..=47, 0.01), (-1..=0, 0.01)]
    {
        let is_open = |at: usize| open.contains(&((at % N) as i32 - (at / N) as i32));
        let cost = (0..N * N).map(|at| if is_open(at) { rng.random() } else { INF }).collect();
        let problem = Problem { cost, a: vec![1.0; N], b: vec![1.0; N], epsilon };
        let (plan, cost) = (checked_plan::<T>(&problem), narrow::<T>(&problem.cost));
        assert!(plan.iter().step_by(N + 1).all(|cell| cell + N as f64 * tolerance::<T>() >= 1.0));

        let mut result = solve(&mut solver, &problem, &one).map(drop);
        while let Err(Error::NotConverged { passes, .. }) = result {
            assert!(passes < 2_000, "{open:?} at {epsilon}");
            result = solver.resume(&cost, &one).map(drop);
        }
        assert_eq!(plan_of(&solver.solution().unwrap(), N * N), plan);
    }
}

fn epsilon_starts_within_the_span_and_falls_by_four<T: Number>() {
    // Any plan of these costs is balanced at once, so each pass ends a stage.
    for (offset, span, stages) in
        [(0.0, 30.0, 0), (-700.0, 31.0, 1), (700.0, 480.0, 2), (0.0, 1e6, 3)]
    {
        let cost = [0.0, span, span, 0.0].map(|cost| (cost + offset) / 8.0).to_vec();
        let problem = Problem { cost, a: vec![0.5; 2], b: vec![0.5; 2], epsilon: 0.125 };
        for warm_start in [false, true] {
            let (mut solver, options) =
                (Solver::<T>::new(), Options { warm_start, max_passes: 1, tolerance: None });
            for stage in (0..=stages).rev() {
                let result = match warm_start || stage == stages {
                    true => solve(&mut solver, &problem, &options),
                    false => solver.resume(&narrow(&problem.cost), &options),
                };
                assert_eq!(result.is_ok(), stage == 0, "span {span}, stage {stage}");
                assert_eq!(solver.solution().unwrap().epsilon().into(), 0.125 * 4_f64.powi(stage));
            }
        }
    }
}

fn an_unfinished_plan_has_the_form_of_its_own_epsilon<T: Number>() {
    let (mut solver, mut rng) = (Solver::<T>::new(), rng(9));
    for round in 0..300 {
        // A kernel is a cost at an ε of 1.
        let mut problem = Problem { epsilon: 1.0, ..Problem::random(8, &mut rng) };
        problem.cost.iter_mut().for_each(|cost| *cost *= [4.0, 60.0][round % 2]);
        let options = Options { max_passes: 1 + round as u32 % 7, ..Options::default() };
        let (mut f, mut g) = (narrow::<T>(&problem.a), narrow::<T>(&problem.b));
        let result = if round % 3 == 0 {
            solve(&mut solver, &problem, &options)
        } else {
            let kernel: Vec<f64> = problem.cost.iter().map(|cost| (-cost).exp()).collect();
            solver.balance(&narrow(&kernel), &f, &g, &options)
        };
        assert!(matches!(result, Ok(_) | Err(Error::NotConverged { .. })));
        let solution = solver.solution().unwrap();
        solution.potentials(&mut f, &mut g).unwrap();
        problem.epsilon = solution.epsilon().into();
        let error =
            problem.gibbs_error(&plan_of(&solution, problem.cost.len()), &widen(&f), &widen(&g));
        assert!(error <= 20.0 * tolerance::<T>(), "{problem:?}");
    }
}

/// A fault in Newton's method or in the choice of steps still reaches the right plan, only later. Each
/// budget is 1% above the passes taken, on which the backends agree to 0.3%.
fn passes_stay_within_their_budgets<T: Number>() {
    let (mut solver, mut rng, mut passes) = (Solver::<T>::new(), rng(10), [0; 6]);
    let [cold, unrelated, drifting, capped, far, infeasible] = &mut passes;
    let (options, warm) = (Options::default(), Options { warm_start: true, ..Options::default() });
    for _ in 0..200 {
        let mut problem = Problem::random(16, &mut rng);
        *cold += solve(&mut solver, &problem, &options).unwrap().passes();
        problem
            .cost
            .iter_mut()
            .for_each(|cost| *cost += 3.0 * problem.epsilon * rng.random::<f64>());
        *drifting += solve(&mut solver, &problem, &warm).unwrap().passes();
        problem.cost.iter_mut().for_each(|cost| *cost += rng.random::<f64>());
        *unrelated += solve(&mut solver, &problem, &warm).unwrap().passes();

        let (mut fresh, options) =
            (Solver::<T>::new(), Options { max_passes: 12, tolerance: Some(1e-3), ..warm });
        *capped += 12 * (1..1_000).find(|_| solve(&mut fresh, &problem, &options).is_ok()).unwrap();
    }
    for _ in 0..50 {
        // The first row has more mass than the only column that is near it.
        let (gap, surplus) =
            (10_f64.powf(rng.random_range(3.0..7.0)), rng.random_range(0.001..0.2));
        let mut problem = Problem {
            cost: vec![0.0, gap, gap, 0.0],
            a: vec![0.5; 2],
            b: vec![0.5 - surplus, 0.5 + surplus],
            epsilon: 1.0,
        };
        *far += solve(&mut solver, &problem, &options).unwrap().passes();
        problem.cost = vec![0.0, INF, 1.0, 0.0];
        let (cost, one) = (narrow(&problem.cost), Options { max_passes: 1, ..options });
        let mut result = solve(&mut solver, &problem, &one).map(drop);
        while matches!(result, Err(Error::NotConverged { passes: ..1_000, .. })) {
            (result, *infeasible) = (solver.resume(&cost, &one).map(drop), *infeasible + 1);
        }
        assert_eq!(result, Err(Error::Infeasible));
    }
    let budgets = if size_of::<T>() == 4 {
        [6_890, 11_460, 2_820, 7_670, 18_280, 2_380]
    } else {
        [8_480, 19_790, 4_460, 7_640, 50_790, 10_920]
    };
    assert!(passes.iter().zip(budgets).all(|(&passes, budget)| passes <= budget), "{passes:?}");
}
