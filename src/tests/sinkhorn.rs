//! Sinkhorn where the backend's order of summing shows: very long rows and columns, and triangles.

use super::support::*;
use crate::simd::testing::on_every_backend;
use crate::sinkhorn::{Options, Sinkhorn};

test_everywhere!(a_triangle_of_ones_balances_to_the_identity);

const LONG: usize = 30_000;

fn default_tolerance<T: Real>() -> f64 {
    if T::IS_F32 { 1e-5 } else { 1e-9 }
}

/// Neumaier's summation, which is precise enough to judge an `f64` plan.
fn sum(terms: impl IntoIterator<Item = f64>) -> f64 {
    let (mut total, mut lost) = (0.0_f64, 0.0);
    for term in terms {
        let next = total + term;
        lost += if total.abs() >= term.abs() { total - next + term } else { term - next + total };
        total = next;
    }
    total + lost
}

/// The L1 errors of the row sums and of the column sums, as shares of the mass.
fn marginal_errors(plan: &[f64], a: &[f64], b: &[f64]) -> [f64; 2] {
    let (mass, b_mass) = (sum(a.iter().copied()), sum(b.iter().copied()));
    let row = |i: usize| sum((0..b.len()).map(|j| plan[i * b.len() + j]));
    let column = |j: usize| sum((0..a.len()).map(|i| plan[i * b.len() + j]));
    [
        sum((0..a.len()).map(|i| (row(i) - a[i]).abs() / mass)),
        sum((0..b.len()).map(|j| (column(j) / mass - b[j] / b_mass).abs())),
    ]
}

/// Equal terms are the worst case, since their rounding errors do not cancel.
fn check_long_sides<T: Real, const ROWS: usize, const COLUMNS: usize>(tolerance: Option<f32>) {
    let (mut solver, mut rng) = (Box::new(Sinkhorn::<T, ROWS, COLUMNS>::new()), rng(17));
    let options = Options { tolerance, ..Options::default() };
    let tolerance = tolerance.map_or(default_tolerance::<T>(), f64::from);
    for case in 0..27 {
        let (short, long) = (1 + case % 3, [257, 3_000, LONG][case / 9] - case % 4);
        let (rows, columns) = if ROWS < COLUMNS { (short, long) } else { (long, short) };
        let kind = case / 3 % 3;
        let cost = (0..rows * columns).map(|at| [0.0, (at % 2) as f64 * 0.3, rng.random()][kind]);
        let cost = narrow::<T>(&cost.collect::<Vec<_>>());
        let [a, b] = [rows, columns].map(|len| {
            let mut weights = vec![0.7; len];
            weights[0] = [0.7, 1.0][case % 2];
            let mass = sum(weights.clone());
            narrow::<T>(&weights.iter().map(|weight| weight / mass).collect::<Vec<_>>())
        });
        let context = format!("{rows} by {columns}, kind {kind}, on {}", backend());
        let solution = solver.solve(&cost, &a, &b, T::of(0.3), &options).expect(&context);
        let mut plan = cost.clone();
        solution.plan(&mut plan).unwrap();

        let errors = marginal_errors(&widen(&plan), &widen(&a), &widen(&b));
        assert!(errors[0] + errors[1] <= tolerance, "{errors:?} for {context}");
        let residuals = [solution.row_residual(), solution.column_residual()];
        assert_within(&residuals, &errors, 0.1 * tolerance);
        let total = sum(widen(&plan).iter().zip(widen(&cost)).map(|(mass, cost)| mass * cost));
        assert_within(&[solution.transport_cost(&cost).unwrap()], &[total], 0.2 * tolerance);
    }
}

fn on_a_large_stack(test: fn()) {
    let thread = std::thread::Builder::new().stack_size(64 << 20);
    thread.spawn(move || on_every_backend(test)).unwrap().join().unwrap();
}

#[test]
fn long_rows_meet_the_tolerance() {
    on_a_large_stack(|| {
        check_long_sides::<f32, 3, LONG>(None);
        check_long_sides::<f64, 3, LONG>(Some(1e-13));
    });
}

#[test]
fn long_columns_meet_the_tolerance() {
    on_a_large_stack(|| {
        check_long_sides::<f32, LONG, 3>(None);
        check_long_sides::<f64, LONG, 3>(Some(1e-13));
    });
}

fn a_triangle_of_ones_balances_to_the_identity<T: Real>() {
    let mut solver = Box::new(Sinkhorn::<T, 160, 160>::new());
    for (n, upper) in (128..=160).step_by(4).flat_map(|n| [(n, true), (n, false)]) {
        let open = |at: usize| if upper { at / n <= at % n } else { at / n >= at % n };
        let kernel: Vec<T> = (0..n * n).map(|at| T::from_count(open(at).into())).collect();
        let (ones, mut plan) = (vec![T::ONE; n], kernel.clone());
        let solution = solver.balance(&kernel, &ones, &ones, &Options::default()).unwrap();
        solution.plan(&mut plan).unwrap();
        assert!(solution.passes() <= 150, "{} passes at {n}", solution.passes());

        let [by_rows, by_columns] = marginal_errors(&widen(&plan), &widen(&ones), &widen(&ones));
        assert!(by_rows + by_columns <= default_tolerance::<T>());
        // All that crosses from before an index to after it shows in the marginals' error.
        let identity: Vec<f64> = (0..n * n).map(|at| f64::from(at / n == at % n)).collect();
        assert_within(&plan, &identity, n as f64 * default_tolerance::<T>());
    }
}
