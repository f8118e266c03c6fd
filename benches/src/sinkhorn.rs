//! Time to a plan whose marginals are within 1e-6 (`f64`) or 1e-4 (`f32`), from the cost matrix.

use std::any::type_name;

use policy_kernels::sinkhorn::{Options, Sinkhorn, cost};

use crate::data::{Number, uniform};
use crate::harness::Bench;

/// A square problem with uniform weights, and costs of at most 1.
pub struct Case {
    pub size: usize,
    pub cost: Vec<f64>,
    pub epsilon: f64,
    pub tolerance: f64,
}

impl Case {
    pub fn weights<T: Number>(&self) -> Vec<T> {
        vec![T::from_f64(1.0 / self.size as f64); self.size]
    }

    pub fn cost<T: Number>(&self) -> Vec<T> {
        self.cost.iter().map(|&cost| T::from_f64(cost)).collect()
    }

    pub fn is_met_by<T: Number>(&self, plan: &[T]) -> bool {
        let size = self.size;
        let cell = |i: usize, j: usize| plan[i * size + j].to_f64().unwrap_or(f64::NAN);
        let gap = |sum: f64| (sum - 1.0 / size as f64).abs();
        let errors = (0..size).map(|i| {
            gap((0..size).map(|j| cell(i, j)).sum()) + gap((0..size).map(|j| cell(j, i)).sum())
        });
        errors.sum::<f64>() <= self.tolerance
    }
}

pub fn run<T: Number>(bench: &mut Bench) {
    type Metric = fn(&mut [f64], &[f64], &[f64], usize) -> Result<(), policy_kernels::Error>;
    let metrics: [(_, Metric, _); 2] =
        [("points", cost::squared_distance, 2), ("cosine", cost::cosine, 16)];
    let mut solver = Box::new(Sinkhorn::<T, 256, 256>::new());
    let tolerance = if size_of::<T>() == 4 { 1e-4 } else { 1e-6 };
    for (kind, metric, width) in metrics {
        for (size, epsilon) in [16, 64, 256]
            .into_iter()
            .flat_map(|size| [0.1, 0.01, 0.001].map(|epsilon| (size, epsilon)))
        {
            let name = format!("sinkhorn {kind} {} n={size} ε={epsilon}", type_name::<T>());
            if !bench.wants(&name) {
                continue;
            }
            let mut cost = vec![0.0; size * size];
            let [x, y] = [1, 2].map(|seed| uniform(size * width, -1.0, 1.0, seed));
            metric(&mut cost, &x, &y, width).expect("the lengths agree");
            let most = cost.iter().copied().fold(0.0, f64::max);
            let case = Case {
                size,
                cost: cost.iter().map(|cost| cost / most).collect(),
                epsilon,
                tolerance,
            };

            let (cost, weights, mut plan) =
                (case.cost::<T>(), case.weights::<T>(), case.cost::<T>());
            let options = Options { tolerance: Some(tolerance as f32), ..Options::default() };
            let mut solve = |plan: &mut [T]| {
                let solution =
                    solver.solve(&cost, &weights, &weights, T::from_f64(case.epsilon), &options)?;
                solution.plan(plan).map(|()| solution.passes())
            };
            let passes = solve(&mut plan).expect("the problem is feasible");
            assert!(case.is_met_by(&plan));
            #[cfg(not(target_family = "wasm"))]
            let peers = || crate::peers::transport::of::<T>(&case);
            #[cfg(target_family = "wasm")]
            let peers = Vec::new;
            bench.row(&format!("{name}, {passes} passes"), || solve(&mut plan), peers);
        }
    }
}
