//! Random transport problems, and a check of a plan that shares nothing with the solvers.

use rand::RngExt;

use super::Random;

#[derive(Clone, Debug)]
pub struct Problem {
    pub cost: Vec<f64>,
    pub a: Vec<f64>,
    pub b: Vec<f64>,
    pub epsilon: f64,
}

impl Problem {
    /// A feasible problem with costs from 0 to 1, and masses of 1.
    pub fn random(most: usize, rng: &mut Random) -> Self {
        let (rows, columns) = (rng.random_range(1..=most), rng.random_range(1..=most));
        let (kind, width) = (rng.random_range(0..6), rng.random_range(2..9));
        let mut points = |count| -> Vec<Vec<f64>> {
            (0..count).map(|_| (0..width).map(|_| rng.random_range(-1.0..1.0)).collect()).collect()
        };
        let (xs, ys) = (points(rows), points(columns));
        let dot = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
        let cells = || (0..rows).flat_map(move |i| (0..columns).map(move |j| (i, j)));
        let cost = cells().map(|(i, j)| {
            let (x, y) = (&xs[i], &ys[j]);
            match kind {
                0 => ((x[0] - y[0]).powi(2) + (x[1] - y[1]).powi(2)) / 8.0,
                1 => 0.5 - 0.5 * dot(x, y) / (dot(x, x) * dot(y, y)).sqrt(),
                2 => f64::from(rng.random_range(0..3)) / 2.0,
                3 => (i as f64 / rows as f64 - j as f64 / columns as f64).abs(),
                _ => rng.random(),
            }
        });
        let mut cost: Vec<f64> = cost.collect();

        let decades = [0.0, 1.0, 4.0][rng.random_range(0..3)];
        let zeros = [0.0, 0.2][rng.random_range(0..2)];
        let mut weights = |count: usize| -> Vec<f64> {
            let weight = |i| {
                if i > 0 && rng.random_bool(zeros) {
                    0.0
                } else {
                    10_f64.powf(-decades * rng.random::<f64>())
                }
            };
            (0..count).map(weight).collect()
        };
        let (mut a, mut b) = (weights(rows), weights(columns));
        if kind == 5 {
            // The marginals of a plan within a band are feasible for it.
            let half_width = rng.random_range(0.0..0.3) + 1.0 / rows.min(columns) as f64;
            let outside = |(i, j): (usize, usize)| {
                (i as f64 / rows as f64 - j as f64 / columns as f64).abs() > half_width
            };
            cost.iter_mut()
                .zip(cells())
                .filter(|&(_, cell)| outside(cell))
                .for_each(|(cost, _)| *cost = f64::INFINITY);
            let plan: Vec<f64> =
                cells().map(|(i, j)| if outside((i, j)) { 0.0 } else { a[i] * b[j] }).collect();
            (a, b) = marginals(&plan, columns);
        }
        for weights in [&mut a, &mut b] {
            let mass: f64 = weights.iter().sum();
            weights.iter_mut().for_each(|weight| *weight /= mass);
        }
        Self { cost, a, b, epsilon: [0.1, 0.03, 0.01, 0.003, 0.001][rng.random_range(0..5)] }
    }

    /// A random problem of up to 8 rows, whose costs reach to as much as `most` in one of three ways:
    /// some of them, all of them, or all of them together with ε.
    pub fn with_huge_costs(columns: usize, most: f64, rng: &mut Random) -> Self {
        let (mut problem, kind) = (Self::with_columns(columns, rng), rng.random_range(0..3));
        let huge = most.powf(rng.random_range(0.3..1.0));
        for cost in &mut problem.cost {
            *cost = if kind > 0 {
                *cost * huge
            } else {
                *cost + huge * f64::from(rng.random_bool(0.3))
            };
        }
        problem.epsilon *= if kind == 2 { huge } else { 1.0 };
        problem
    }

    /// A random problem of up to 8 by 8, with this many columns.
    pub fn with_columns(columns: usize, rng: &mut Random) -> Self {
        std::iter::repeat_with(|| Self::random(8, rng)).find(|p| p.b.len() == columns).unwrap()
    }

    /// The L1 error of the plan's marginals, as a share of the mass, with `b` scaled to `a`'s.
    pub fn marginal_error(&self, plan: &[f64]) -> f64 {
        let (rows, columns) = marginals(plan, self.b.len());
        let (mass, b_mass) = (self.a.iter().sum::<f64>(), self.b.iter().sum::<f64>());
        let b: Vec<f64> = self.b.iter().map(|b| b / b_mass * mass).collect();
        (distance(&rows, &self.a) + distance(&columns, &b)) / mass
    }

    /// How far the plan is from `exp((f + g − cost) / ε)`, as a share of the mass. A plan of that
    /// form which meets the marginals is the best one.
    pub fn gibbs_error(&self, plan: &[f64], f: &[f64], g: &[f64]) -> f64 {
        let cell = |(at, cost): (usize, &f64)| {
            ((f[at / g.len()] + g[at % g.len()] - cost) / self.epsilon).exp()
        };
        distance(plan, &self.cost.iter().enumerate().map(cell).collect::<Vec<_>>())
            / self.a.iter().sum::<f64>()
    }
}

pub fn marginals(plan: &[f64], columns: usize) -> (Vec<f64>, Vec<f64>) {
    let rows = plan.chunks(columns).map(|row| row.iter().sum()).collect();
    (rows, (0..columns).map(|j| plan.iter().skip(j).step_by(columns).sum()).collect())
}

pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum()
}
