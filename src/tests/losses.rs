//! The regression losses at every length and on special values, and the precision of long sums.

use super::support::*;
use crate::nn::{Categorical, clip_gradient_norm, huber, mse};

test_everywhere!(
    losses_match_their_formulas,
    special_errors_show_in_the_loss,
    long_sums_keep_their_precision
);

fn losses_match_their_formulas<T: Real>() {
    let mut rng = rng(15);
    for len in lengths().skip(1) {
        let [x, y, mut grad] = [0, 1, 2]
            .map(|turn| Guarded::new(&uniform::<T>(len, 2.0, &mut rng), PLACES[(len + turn) % 4]));
        let errors: Vec<f64> = widen(&x).iter().zip(widen(&y)).map(|(x, y)| x - y).collect();
        let shares = |of: fn(f64) -> f64| {
            errors.iter().map(|&error| of(error) / len as f64).collect::<Vec<_>>()
        };

        let loss = mse(&mut grad, &x, &y).unwrap();
        assert_close(&[loss], &[shares(|error| error * error).iter().sum()], 8.0);
        assert_close(&grad, &shares(|error| 2.0 * error), 2.0);

        let loss = huber(&mut grad, &x, &y, T::of(1.5)).unwrap();
        let penalty = |error: f64| {
            if error.abs() < 1.5 { 0.5 * error * error } else { 1.5 * (error.abs() - 0.75) }
        };
        assert_close(&[loss], &[shares(penalty).iter().sum()], 8.0);
        assert_close(&grad, &shares(|error| error.clamp(-1.5, 1.5)), 2.0);
    }
}

fn special_errors_show_in_the_loss<T: Real>() {
    for error in [INF, -INF, NAN, 0.0] {
        let (x, y, mut grad) = ([T::of(error)], [T::ZERO], [T::ONE]);
        let loss = mse(&mut grad, &x, &y).unwrap();
        assert_close(&[loss, grad[0]], &[error.abs(), error], 0.0);
        let loss = huber(&mut grad, &x, &y, T::ONE).unwrap();
        assert_close(&[loss, grad[0]], &[error.abs(), error.clamp(-1.0, 1.0)], 0.0);
    }
}

/// Equal terms are the worst case, since their rounding errors do not cancel.
fn long_sums_keep_their_precision<T: Real>() {
    const LEN: usize = 1_000_000;
    let (value, mut memory) = (T::of(1.3), vec![T::ZERO; 2 * LEN]);
    let (mut x, zeros, size) = (vec![value; LEN], vec![T::ZERO; LEN], value.to_f64());
    let loss = mse(&mut memory[..LEN], &x, &zeros).unwrap();
    let mut entropy = [T::ZERO];
    Categorical::new(&mut memory, &x, LEN).unwrap().entropies(&mut entropy).unwrap();
    let norm = clip_gradient_norm(&mut x, T::MAX).unwrap();
    assert_close(&[loss, entropy[0], norm], &[size * size, (LEN as f64).ln(), 1e3 * size], 256.0);
}
