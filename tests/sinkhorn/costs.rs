//! Cost matrices, the imitation reward, and the residuals of any scaling.

use policy_kernels::sinkhorn::{Imitation, column_residual, cost, row_residual};
use rand::RngExt;

use crate::support::transport::{distance, marginals};
use crate::support::{Number, assert_close, assert_refused, narrow, rng, widen};
use crate::{INF, Solver, in_both_precisions};

in_both_precisions!(free_residuals_measure_any_scaling, imitation_rewards_are_row_costs);

fn free_residuals_measure_any_scaling<T: Number>() {
    let mut rng = rng(8);
    let mut draw =
        |len| (0..len).map(|_| f64::from(rng.random_range(0..8)) / 4.0).collect::<Vec<_>>();
    let [kernel, u, v, a, b] = [5 * 70, 5, 70, 5, 70].map(&mut draw);
    let plan: Vec<f64> =
        kernel.iter().enumerate().map(|(at, entry)| u[at / 70] * entry * v[at % 70]).collect();
    let (rows, columns) = marginals(&plan, 70);
    let expected = [
        distance(&rows, &a) / a.iter().sum::<f64>(),
        distance(&columns, &b) / b.iter().sum::<f64>(),
    ];
    let residuals = |[kernel, u, v, a, b]: &[Vec<T>; 5]| {
        [row_residual(kernel, u, v, a).unwrap(), column_residual(kernel, u, v, b).unwrap()]
    };
    let inputs = [kernel, u, v, a, b].map(|values| narrow::<T>(&values));
    assert_close(&residuals(&inputs), &expected, 1e-6);
    for poisoned in 0..5 {
        let mut inputs = inputs.clone();
        inputs[poisoned][3] = T::from_f64(f64::NAN);
        assert_eq!(
            residuals(&inputs).map(|residual| residual.into().is_nan()),
            [poisoned != 4, poisoned != 3]
        );
    }
    assert_refused("kernel", row_residual(&inputs[1], &inputs[1], &inputs[2], &inputs[3]));
    assert_refused("b", column_residual(&inputs[0], &inputs[1], &inputs[2], &inputs[3]));
}

fn imitation_rewards_are_row_costs<T: Number>() {
    // A rollout of three steps against 40 copies of two poses: along the first, across both, at rest.
    let (rollout, demonstration) = (
        narrow::<T>(&[2.0, 0.0, 0.0, 5.0, 0.0, 0.0]),
        narrow::<T>(&[1.0, 0.0, -3.0, 0.0].repeat(20)),
    );
    let (mut cost, mut rewards) = (vec![T::zero(); 120], [T::zero(); 3]);
    cost::cosine(&mut cost, &rollout, &demonstration, 2).unwrap();
    assert_close(&cost, &[[0.0, 2.0].repeat(20), vec![1.0; 80]].concat(), 1e-6);
    let (mut solver, settings) =
        (Solver::<T>::new(), Imitation { scale: T::from_f64(6.0), ..Imitation::default() });
    solver.imitation_rewards(&mut rewards, &cost, &settings).unwrap();
    assert_close(&rewards, &[0.0, -2.0, -2.0], 1e-5);
    assert_refused("cost", solver.imitation_rewards(&mut rewards, &cost[1..], &settings));
    assert_refused("out", cost::squared_distance(&mut rewards, &rollout, &demonstration, 2));
    assert_refused("x", cost::cosine(&mut cost, &narrow(&[INF; 6]), &demonstration, 2));

    let far = narrow::<T>(&[[1e4; 11], [1e4 + 0.5; 11]].concat());
    cost::squared_distance(&mut cost[..4], &far, &far, 11).unwrap();
    assert_eq!(widen(&cost[..4]), [0.0, 2.75, 2.75, 0.0]);
}
