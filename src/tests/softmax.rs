//! Softmax, log-softmax and their gradients.

use super::support::*;
use crate::math::{log_softmax, log_softmax_backward, softmax, softmax_backward};

test_everywhere!(
    rows_match_the_definition,
    masks_and_special_values_behave,
    bad_arguments_are_refused
);

fn rows_match_the_definition<T: Real>() {
    let mut rng = rng(4);
    let shapes = lengths().skip(1).map(|columns| (columns % 5, columns));
    for (rows, columns) in shapes
        .chain((1..=13).map(|columns| (1_087 + columns, columns)))
        .chain([(2, 5_000), (1, 140_003)])
    {
        let (len, place) = (rows * columns, PLACES[columns % 4]);
        let mut logits = uniform::<T>(len, 6.0, &mut rng);
        for (i, logit) in logits.iter_mut().enumerate() {
            let masked = i % columns != i / columns % columns && rng.random_bool(0.1);
            *logit = if masked {
                -T::INFINITY
            } else {
                *logit + T::of(500.0 * (i / columns % 3) as f64 - 500.0)
            };
        }
        let grad = uniform::<T>(len, 1.0, &mut rng);
        let [mut p, mut log_p, mut by_p, mut by_log_p] = [(); 4].map(|()| Vec::new());
        for (row, grad) in widen(&logits).chunks(columns).zip(widen(&grad).chunks(columns)) {
            let most = row.iter().copied().fold(-INF, f64::max);
            let total: f64 = row.iter().map(|x| (x - most).exp()).sum();
            let row_p: Vec<f64> = row.iter().map(|x| (x - most).exp() / total).collect();
            let pairs = || row_p.iter().zip(grad);
            let mean: f64 = pairs().map(|(p, g)| p * g).sum();
            let sum: f64 = pairs().filter(|&(&p, _)| p > 0.0).map(|(_, g)| g).sum();
            log_p.extend(row.iter().map(|x| x - most - total.ln()));
            by_p.extend(pairs().map(|(p, g)| p * (g - mean)));
            by_log_p.extend(pairs().map(|(&p, g)| if p > 0.0 { g - p * sum } else { 0.0 }));
            p.extend(row_p);
        }

        let [logits, grad] = [logits, grad].map(|values| Guarded::new(&values, place));
        let [mut y, mut out] = [(); 2].map(|()| Guarded::new(&logits, place));
        softmax(&mut y, &logits, columns).unwrap();
        softmax_backward(&mut out, &grad, &y, columns).unwrap();
        assert_close(&y, &p, 8.0);
        assert_close(&out, &by_p, 8.0);
        log_softmax(&mut y, &logits, columns).unwrap();
        log_softmax_backward(&mut out, &grad, &y, columns).unwrap();
        assert_close(&y, &log_p, 16.0);
        assert_close(&out, &by_log_p, 32.0);
    }
}

fn masks_and_special_values_behave<T: Real>() {
    let [mut y, mut out] = [[T::ZERO; 3]; 2];
    let (logits, grad) = (narrow::<T>(&[1.0, -INF, 1.0]), narrow::<T>(&[1.0, INF, 0.0]));
    softmax(&mut y, &logits, 3).unwrap();
    softmax_backward(&mut out, &grad, &y, 3).unwrap();
    assert_eq!((widen(&y), widen(&out)), (vec![0.5, 0.0, 0.5], vec![0.25, 0.0, -0.25]));
    log_softmax(&mut y, &logits, 3).unwrap();
    log_softmax_backward(&mut out, &grad, &y, 3).unwrap();
    assert_close(&out, &[0.5, 0.0, -0.5], 1.0);

    for (rows, columns) in [(2, 2), (2, 40), (2, 300), (70, 2), (70, 9)] {
        for poison in [NAN, INF] {
            let mut logits = vec![T::ONE; rows * columns];
            logits[1] = T::of(poison);
            let (mut y, mut expected) =
                (logits.clone(), vec![1.0 / columns as f64; rows * columns]);
            expected[..columns].fill(NAN);
            softmax(&mut y, &logits, columns).unwrap();
            assert_close(&y, &expected, 1.0);
            log_softmax(&mut y, &logits, columns).unwrap();
            assert_close(&y, &expected.iter().map(|p| p.ln()).collect::<Vec<_>>(), 2.0);
        }
    }
}

fn bad_arguments_are_refused<T: Real>() {
    let logits = narrow::<T>(&[0.0, -INF, -INF, -INF]);
    for kernel in [softmax, log_softmax] {
        assert_eq!(
            kernel(&mut [T::ZERO; 4], &logits, 2),
            Err(Error::AllMasked { argument: "logits", row: 1 })
        );
        assert_refused("logits", 4, |out| kernel(out, &logits, 2));
        assert_refused("logits", 4, |out| kernel(out, &logits, 3));
        assert_refused("logits", 4, |out| kernel(out, &logits, 0));
        assert_refused("out", 3, |out| kernel(out, &logits, 4));
        assert_eq!(kernel(&mut [], &[], 0), Ok(()));
    }
    for kernel in [softmax_backward, log_softmax_backward] {
        assert_refused("y", 4, |out| kernel(out, &logits, &logits, 3));
        assert_refused("grad", 4, |out| kernel(out, &logits[1..], &logits, 2));
        assert_refused("out", 3, |out| kernel(out, &logits, &logits, 2));
    }
}
