//! The plans that the float solver finds, and the problems that it refuses.

use policy_kernels::Error;
use policy_kernels::sinkhorn::{Options, Sinkhorn, column_residual, cost, row_residual};
use rand::RngExt;

use crate::support::transport::{Problem, distance, marginals};
use crate::support::{Number, assert_close, assert_refused, fixture, narrow, numbers, rng, widen};
use crate::{INF, Solver, checked_plan, in_both_precisions, plan_of, solve, tolerance};

in_both_precisions!(
    known_cases_are_right,
    pot_agrees,
    random_problems_converge,
    a_large_problem_meets_the_tolerance,
    balancing_gives_scalings_at_any_scale,
    scalings_share_a_factor_that_neither_could_hold,
    extreme_costs_and_masses_give_the_same_plan,
    mass_crosses_a_huge_cost_when_it_must,
    infeasible_problems_are_named,
    plain_iterations_follow_the_textbook,
    bad_input_is_refused_and_changes_nothing,
);

fn known_cases_are_right<T: Number>() {
    let mut solver = Solver::<T>::new();
    for case in fixture("sinkhorn_cases").as_array().unwrap() {
        let (a, b, expected, options) =
            (numbers(&case["a"]), numbers(&case["b"]), &case["expected"], Options::default());
        let result = match case.get("cost") {
            Some(cost) => {
                solver.solve(&numbers(cost), &a, &b, numbers(&case["epsilon"])[0], &options)
            }
            None => solver.balance(&numbers(&case["kernel"]), &a, &b, &options),
        };
        match (expected["error"].as_str(), result) {
            (None, Ok(solution)) => {
                assert!(
                    distance(&plan_of(&solution, a.len() * b.len()), &numbers(&expected["plan"]))
                        < 4.0 * tolerance::<T>(),
                    "{case}"
                );
                if let Some(total) = expected.get("transport_cost") {
                    assert_close(
                        &[solution.transport_cost(&numbers(&case["cost"])).unwrap()],
                        &numbers(total),
                        2.0 * tolerance::<T>(),
                    );
                }
            }
            (Some("infeasible"), Err(Error::Infeasible | Error::Stranded { .. }))
            | (Some("mass_mismatch"), Err(Error::UnequalMass { .. }))
            | (
                Some("non_finite_input" | "negative_kernel"),
                Err(Error::Value { argument: "kernel", .. }),
            ) => {}
            (_, result) => panic!("{}: {result:?}", case["name"]),
        }
    }
}

fn pot_agrees<T: Number>() {
    let mut solver = Solver::<T>::new();
    for case in fixture("pot").as_array().unwrap() {
        let [x, y, a, b, epsilon, mut cost] =
            ["x", "y", "a", "b", "epsilon", "plan"].map(|key| numbers::<T>(&case[key]));
        let metric = if case["metric"] == "cosine" { cost::cosine } else { cost::squared_distance };
        metric(&mut cost, &x, &y, 3).unwrap();
        assert_close(&cost, &numbers(&case["cost"]), 0.05 * tolerance::<T>());
        let plan = plan_of(
            &solver.solve(&cost, &a, &b, epsilon[0], &Options::default()).unwrap(),
            cost.len(),
        );
        assert!(distance(&plan, &numbers(&case["plan"])) < 10.0 * tolerance::<T>());
        let third = plan_of(&solver.iterate(&cost, &a, &b, epsilon[0], 3).unwrap(), cost.len());
        assert!(distance(&third, &numbers(&case["third_iterate"])) < 10.0 * tolerance::<T>());
    }
}

fn random_problems_converge<T: Number>() {
    let (mut solver, mut rng) = (Solver::<T>::new(), rng(1));
    for round in 0..1_500 {
        let problem = Problem::random([5, 16, 48][round % 3], &mut rng);
        // A warm start from an unrelated problem must do no harm.
        let options = Options { warm_start: round >= 1_000, ..Options::default() };
        let solution = solve(&mut solver, &problem, &options)
            .unwrap_or_else(|error| panic!("{error}: {problem:?}"));
        let plan = plan_of(&solution, problem.cost.len());
        let (mut f, mut g) = (narrow::<T>(&problem.a), narrow::<T>(&problem.b));
        solution.potentials(&mut f, &mut g).unwrap();
        assert!(problem.marginal_error(&plan) <= tolerance::<T>(), "{problem:?}");
        assert!(
            problem.gibbs_error(&plan, &widen(&f), &widen(&g)) <= 20.0 * tolerance::<T>(),
            "{problem:?}"
        );
        let residuals = solution.row_residual().into() + solution.column_residual().into();
        assert!((residuals - problem.marginal_error(&plan)).abs() <= 0.1 * tolerance::<T>());
        assert_eq!(solution.epsilon(), T::from_f64(problem.epsilon));
    }
}

fn a_large_problem_meets_the_tolerance<T: Number>() {
    let (mut solver, mut rng) = (Box::new(Sinkhorn::<T, 400, 40>::new()), rng(11));
    let cost = (0..400 * 40).map(|_| rng.random()).collect();
    let problem = Problem { cost, a: vec![0.1; 400], b: vec![1.0; 40], epsilon: 0.02 };
    let [cost, a, b] = [&problem.cost, &problem.a, &problem.b].map(|values| narrow::<T>(values));
    let solution = solver.solve(&cost, &a, &b, T::from_f64(0.02), &Options::default()).unwrap();
    assert!(problem.marginal_error(&plan_of(&solution, cost.len())) <= tolerance::<T>());
}

fn scalings_share_a_factor_that_neither_could_hold<T: Number>() {
    let (mut solver, big) = (Solver::<T>::new(), if size_of::<T>() == 4 { 1e30 } else { 1e300 });
    for scale in [big, 1.0 / big] {
        let (kernel, mass) = (narrow::<T>(&[1.0 / scale; 4]), narrow::<T>(&[2.0 * scale; 2]));
        let (mut u, mut v) = (mass.clone(), mass.clone());
        solver
            .balance(&kernel, &mass, &mass, &Options::default())
            .unwrap()
            .scalings(&mut u, &mut v)
            .unwrap();
        let shares: Vec<f64> =
            widen(&[u, v].concat()).iter().map(|scaling| scaling / scale).collect();
        assert_close(&shares, &[1.0; 4], 3.0 * tolerance::<T>());
    }
}

fn balancing_gives_scalings_at_any_scale<T: Number>() {
    let (mut solver, mut rng) = (Solver::<T>::new(), rng(2));
    for round in 0..200 {
        let problem = Problem { epsilon: [0.5, 0.025][round % 2], ..Problem::random(12, &mut rng) };
        let scale = [1.0, 1e-18, 1e30][round % 3];
        let kernel: Vec<f64> =
            problem.cost.iter().map(|cost| scale * (-cost / problem.epsilon).exp()).collect();
        let [kernel, a, b] = [&kernel, &problem.a, &problem.b].map(|values| narrow::<T>(values));
        let solution = solver.balance(&kernel, &a, &b, &Options::default()).unwrap();
        assert!(
            distance(&plan_of(&solution, kernel.len()), &checked_plan::<f64>(&problem))
                < 20.0 * tolerance::<T>()
        );
        let (mut u, mut v) = (a.clone(), b.clone());
        solution.scalings(&mut u, &mut v).unwrap();
        assert!(row_residual(&kernel, &u, &v, &a).unwrap().into() < 3.0 * tolerance::<T>());
        assert!(column_residual(&kernel, &u, &v, &b).unwrap().into() < 3.0 * tolerance::<T>());
    }
    let steep = Problem {
        cost: vec![0.0, 1.0, 1.0, 0.0],
        a: vec![0.9, 0.1],
        b: vec![0.1, 0.9],
        epsilon: 2e-4,
    };
    let solution = solve(&mut solver, &steep, &Options::default()).unwrap();
    assert_refused(
        "the smallest scaling",
        solution.scalings(&mut [T::zero(); 2], &mut [T::zero(); 2]),
    );
}

fn extreme_costs_and_masses_give_the_same_plan<T: Number>() {
    let mut rng = rng(3);
    let (huge, tiny) = if size_of::<T>() == 4 {
        (2_f64.powi(127), 2_f64.powi(-100))
    } else {
        (2_f64.powi(1023), 2_f64.powi(-900))
    };
    for _ in 0..60 {
        let mut base = Problem::random(10, &mut rng);
        // On this grid, the offsets below are exact even in `f32`.
        base.cost.iter_mut().for_each(|cost| *cost = (*cost * 64.0).round() / 64.0);
        let (expected, columns) = (checked_plan::<f64>(&base), base.b.len());
        let check = |problem: Problem, mass: f64| {
            let plan: Vec<f64> =
                checked_plan::<T>(&problem).iter().map(|cell| cell / mass).collect();
            assert!(distance(&plan, &expected) < 20.0 * tolerance::<T>(), "{problem:?}");
        };
        let with_cost = |change: &dyn Fn(usize, f64) -> f64, scale: f64| {
            let cost = base.cost.iter().enumerate().map(|(at, &cost)| change(at, cost)).collect();
            Problem { cost, epsilon: base.epsilon * scale, ..base.clone() }
        };
        check(with_cost(&|_, cost| cost - 1e5, 1.0), 1.0);
        check(
            with_cost(
                &|at, cost| cost + 7e3 * (at / columns) as f64 - 9e3 * (at % columns) as f64,
                1.0,
            ),
            1.0,
        );
        check(with_cost(&|at, cost| cost - 1.5e5 - 9e3 * (at % columns) as f64, 1.0), 1.0);
        check(with_cost(&|_, cost| (1.5 * cost - 0.75) * huge, 1.5 * huge), 1.0);
        check(with_cost(&|_, cost| cost * tiny, tiny), 1.0);
        check(with_cost(&|_, cost| cost.min(huge), 1.0), 1.0);
        for mass in [tiny, huge] {
            let scaled = |weights: &[f64], by: f64| {
                weights.iter().map(|weight| weight * mass * by).collect()
            };
            check(
                Problem { a: scaled(&base.a, 1.0), b: scaled(&base.b, 1.0 + 1e-5), ..base.clone() },
                mass,
            );
        }
    }
    let lopsided = Problem {
        cost: vec![0.0, 1.0, 1.0, 0.0],
        a: vec![1e-35, 1.0],
        b: vec![1.0, 1e-35],
        epsilon: 1e-3,
    };
    assert_close(&checked_plan::<T>(&lopsided), &[0.0, 0.0, 1.0, 0.0], tolerance::<T>());
}

fn mass_crosses_a_huge_cost_when_it_must<T: Number>() {
    for (far, surplus) in [(1e3, 0.1), (1e6, 1e-3), (1e9, 0.1)] {
        // Two clusters. All that the first cannot keep goes to the second's only column.
        let cost = vec![0.0, 0.25, far, 0.25, 0.0, far, far, far, 0.0];
        let problem = Problem {
            cost,
            a: vec![0.3, 0.3, 0.4],
            b: vec![0.3 - surplus / 2.0, 0.3 - surplus / 2.0, 0.4 + surplus],
            epsilon: 0.25,
        };
        let stay = (0.3 - surplus / 2.0) / (1.0 + (-1.0_f64).exp());
        let [swap, cross] = [0.3 - surplus / 2.0 - stay, surplus / 2.0];
        let expected = [stay, swap, cross, swap, stay, cross, 0.0, 0.0, 0.4];
        assert!(
            distance(&checked_plan::<T>(&problem), &expected) < 10.0 * tolerance::<T>(),
            "{far}"
        );
    }
}

fn infeasible_problems_are_named<T: Number>() {
    let (mut solver, mut rng) = (Solver::<T>::new(), rng(4));
    for _ in 0..100 {
        // The first two rows reach only the first column, which holds less than they do.
        let mut cost: Vec<f64> = (0..20).map(|_| rng.random()).collect();
        (1..5).chain(6..10).for_each(|at| cost[at] = INF);
        let short = 10_f64.powf(rng.random_range(-2.5..-0.5));
        let (a, b) = (vec![0.25; 4], vec![0.5 - short, 0.125 + short, 0.125, 0.125, 0.125]);
        let problem = Problem { cost, a, b, epsilon: 10_f64.powf(rng.random_range(-3.0..0.0)) };
        assert_eq!(
            solve(&mut solver, &problem, &Options::default()).unwrap_err(),
            Error::Infeasible
        );
        assert_eq!(solver.solution().unwrap_err(), Error::NoSolution);
    }
    let huge = if size_of::<T>() == 4 { 1e34 } else { 1e304 };
    let problem = Problem {
        cost: vec![0.0, INF, huge, 0.0],
        a: vec![0.5; 2],
        b: vec![0.499, 0.501],
        epsilon: huge,
    };
    assert_eq!(solve(&mut solver, &problem, &Options::default()).unwrap_err(), Error::Infeasible);
    for (a, b, argument) in [([0.5, 0.5], [1.0, 0.0], "a"), ([1.0, 0.0], [0.5, 0.5], "b")] {
        let problem =
            Problem { cost: vec![0.0, INF, INF, 0.0], a: a.into(), b: b.into(), epsilon: 0.1 };
        assert_eq!(
            solve(&mut solver, &problem, &Options::default()).unwrap_err(),
            Error::Stranded { argument, index: 1 }
        );
    }
}

fn plain_iterations_follow_the_textbook<T: Number>() {
    let (mut solver, mut rng) = (Solver::<T>::new(), rng(7));
    let log_sum = |terms: Vec<f64>| {
        let most = terms.iter().copied().fold(-1e300, f64::max);
        most + terms.iter().map(|term| (term - most).exp()).sum::<f64>().ln()
    };
    for round in 0..150 {
        let Problem { cost, a, b, epsilon } = Problem::random(9, &mut rng);
        let (cost, epsilon, iterations) =
            (narrow::<T>(&cost), T::from_f64(epsilon), [1, 3, 100][round % 3]);
        let ln_k = |i: usize, j: usize| -cost[i * b.len() + j].into() / epsilon.into();
        let scale =
            |weight: f64, terms| if weight > 0.0 { weight.ln() - log_sum(terms) } else { -INF };
        let (mut ln_u, mut ln_v): (_, Vec<f64>) =
            (Vec::new(), b.iter().map(|&b| if b > 0.0 { 0.0 } else { -INF }).collect());
        for _ in 0..iterations {
            ln_u = (0..a.len())
                .map(|i| scale(a[i], (0..b.len()).map(|j| ln_k(i, j) + ln_v[j]).collect()))
                .collect();
            ln_v = (0..b.len())
                .map(|j| scale(b[j], (0..a.len()).map(|i| ln_k(i, j) + ln_u[i]).collect()))
                .collect();
        }
        let cell = |at: usize| {
            (ln_u[at / b.len()] + ln_k(at / b.len(), at % b.len()) + ln_v[at % b.len()]).exp()
        };
        let expected: Vec<f64> = (0..cost.len()).map(cell).collect();
        let solution =
            solver.iterate(&cost, &narrow(&a), &narrow(&b), epsilon, iterations).unwrap();
        assert_eq!(solution.passes(), iterations);
        let row_error = distance(&marginals(&expected, b.len()).0, &a);
        assert_close(&[solution.row_residual()], &[row_error], 10.0 * tolerance::<T>());
        assert!(
            distance(&plan_of(&solution, cost.len()), &expected) < 10.0 * tolerance::<T>(),
            "round {round}"
        );
        assert!(
            solver.resume(&cost, &Options::default()).unwrap().row_residual().into()
                < tolerance::<T>()
        );
    }
}

fn bad_input_is_refused_and_changes_nothing<T: Number>() {
    let (mut solver, options) = (Sinkhorn::<T, 2, 3>::new(), Options::default());
    assert_eq!(solver.resume(&[], &options).unwrap_err(), Error::NoSolution);
    let (cost, half) = ([0.0, 1.0, 2.0, 0.0], [0.5; 2]);
    let mut attempt = |cost: &[f64], a: &[f64], b: &[f64], epsilon: f64, options: Options| {
        solver
            .solve(&narrow(cost), &narrow(a), &narrow(b), T::from_f64(epsilon), &options)
            .map(|solution| plan_of(&solution, 4))
    };
    let before = attempt(&cost, &half, &half, 1.0, options).unwrap();
    assert_refused("a", attempt(&[], &[], &half, 1.0, options));
    assert_refused("b", attempt(&[], &half, &[], 1.0, options));
    assert_refused("a", attempt(&[0.0; 3], &[1.0; 3], &[3.0], 1.0, options));
    assert_refused("b", attempt(&[0.0; 4], &[4.0], &[1.0; 4], 1.0, options));
    assert_refused("cost", attempt(&cost[1..], &half, &half, 1.0, options));
    assert_refused("b", attempt(&cost, &half, &[0.5, 0.5001], 1.0, options));
    assert_refused("sum of a", attempt(&cost, &[0.0; 2], &[0.0; 2], 1.0, options));
    for bad in [f64::NAN, -INF] {
        assert_refused("cost", attempt(&[0.0, 0.0, 0.0, bad], &half, &half, 1.0, options));
    }
    for bad in [f64::NAN, INF, -0.5] {
        assert_refused("a", attempt(&cost, &[1.5, bad], &half, 1.0, options));
        assert_refused("b", attempt(&cost, &half, &[bad, 1.5], 1.0, options));
        assert_refused("epsilon", attempt(&cost, &half, &half, bad, options));
        assert_refused(
            "tolerance",
            attempt(&cost, &half, &half, 1.0, Options { tolerance: Some(bad as f32), ..options }),
        );
    }
    assert_refused("epsilon", attempt(&cost, &half, &half, 0.0, options));
    assert_refused(
        "max_passes",
        attempt(&cost, &half, &half, 1.0, Options { max_passes: 0, ..options }),
    );
    let (cost, half) = (narrow::<T>(&cost), narrow::<T>(&half));
    assert_refused(
        "kernel",
        solver.balance(&narrow(&[1.0, INF, 1.0, 1.0]), &half, &half, &options),
    );
    assert_refused("iterations", solver.iterate(&cost, &half, &half, T::one(), 0));
    assert_refused("matrix", solver.resume(&half, &options));
    assert_refused("cost", solver.resume(&narrow(&[f64::NAN; 4]), &options));

    assert_eq!(format!("{solver:?}"), "Sinkhorn { shape: [2, 2], .. }");
    let solution = solver.solution().unwrap();
    assert_eq!(plan_of(&solution, 4), before);
    assert_refused("out", solution.plan(&mut [T::zero(); 5]));
    assert_refused("out", solution.row_costs(&mut [], &cost));
    assert_refused("cost", solution.transport_cost(&half));
    assert_refused("g", solution.potentials(&mut [T::zero(); 2], &mut []));
    assert_refused("u", solution.scalings(&mut [], &mut [T::zero(); 2]));
}
