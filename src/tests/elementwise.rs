//! Element-wise kernels at every length and alignment, with special values among their inputs.

use core::f64::consts::{FRAC_2_PI, TAU};

use super::support::*;
use crate::reward::{Terminal, pbrs};
use crate::{math, priority, returns, weights};

test_everywhere!(
    functions_match_std,
    backward_kernels_match_their_formulas,
    leaky_relu_matches_its_formula,
    blends_match_their_formulas,
    rewards_and_priorities_match_their_formulas,
    blends_are_exact_where_promised,
    a_nan_hides_no_neighbour_from_a_range_check,
    known_values_are_right,
    bad_arguments_are_refused,
);

/// Checks `kernel(out, inputs)` against `reference(old out, inputs)`, and checks that each element
/// has the bits that it would have alone.
#[track_caller]
fn check<T: Real, const N: usize>(
    kernel: impl Fn(&mut [T], [&[T]; N]) -> Result<(), Error>,
    reference: impl Fn(f64, [f64; N]) -> f64,
) {
    let (mut rng, longest) = (rng(2), lengths().max().unwrap());
    let specials = [NAN, INF, -INF, 0.0, -0.0, T::MIN_POSITIVE.to_f64() / 8.0, 95.0, -95.0];
    let mut column = || {
        let mut values = uniform::<T>(2 * longest, 4.0, &mut rng);
        // The first half stays ordinary, so that whole blocks take the short way too.
        for _ in 0..longest / 6 {
            values[rng.random_range(longest..2 * longest)] =
                T::of(specials[rng.random_range(0..specials.len())]);
        }
        values
    };
    let (old, inputs): (_, [_; N]) = (column(), core::array::from_fn(|_| column()));

    let mut alone = old.clone();
    for (i, out) in alone.chunks_mut(1).enumerate() {
        kernel(out, inputs.each_ref().map(|input| &input[i..=i])).unwrap();
    }
    let expected: Vec<f64> = (0..old.len())
        .map(|i| reference(old[i].to_f64(), inputs.each_ref().map(|input| input[i].to_f64())))
        .collect();
    assert_close(&alone, &expected, 100.0);

    for len in lengths() {
        for (turn, place) in PLACES.into_iter().enumerate() {
            let start = rng.random_range(0..=longest - len) + (turn + len) % 2 * longest;
            let range = start..start + len;
            let mut out = Guarded::new(&old[range.clone()], place);
            let inputs = inputs
                .each_ref()
                .map(|input| Guarded::new(&input[range.clone()], PLACES[turn ^ 1]));
            kernel(&mut out, inputs.each_ref().map(|input| &**input)).unwrap();
            assert_eq!(
                bits(&out),
                bits(&alone[range]),
                "length {len}, {place:?}, on {}",
                backend()
            );
        }
    }
}

fn functions_match_std<T: Real>() {
    type Pair<T> = (fn(&mut [T], &[T]) -> Result<(), Error>, fn(&mut [T]));
    let both = |(kernel, in_place): Pair<T>, reference: fn(f64) -> f64| {
        check(|out, [x]| kernel(out, x), |_, [x]| reference(x));
        let in_place = |x: &mut [T], []: [&[T]; 0]| {
            in_place(x);
            Ok(())
        };
        check(in_place, |x, []| reference(x));
    };
    both((math::exp, math::exp_in_place), f64::exp);
    both((math::ln, math::ln_in_place), f64::ln);
    both((math::relu, math::relu_in_place), |x| if x < 0.0 { 0.0 } else { x });
    both((math::sigmoid, math::sigmoid_in_place), sigmoid);
    both((math::tanh, math::tanh_in_place), f64::tanh);
    both((math::softplus, math::softplus_in_place), |x| x.exp().ln_1p());
    both((math::elu, math::elu_in_place), elu);
    both((math::silu, math::silu_in_place), |x| x * sigmoid(x));
    both((math::gelu, math::gelu_in_place), |x| x * phi(x));
    both((math::gelu_tanh, math::gelu_tanh_in_place), |x| 0.5 * x * (1.0 + gelu_angle(x).tanh()));
}

fn a_nan_hides_no_neighbour_from_a_range_check<T: Real>() {
    let signalling = T::from_bits(T::INFINITY.to_bits() + 1);
    let kernels =
        [math::exp_in_place, math::sigmoid_in_place, math::softplus_in_place, math::ln_in_place];
    for (kernel, nan) in
        kernels.into_iter().flat_map(|kernel| [(kernel, T::NAN), (kernel, signalling)])
    {
        for (at, far) in (1..64).flat_map(|at| [(at, T::of(1e3)), (at, T::of(-1e3))]) {
            let mut together = [T::ONE; 64];
            (together[0], together[at]) = (nan, far);
            let mut alone = together;
            alone.chunks_mut(1).for_each(kernel);
            kernel(&mut together);
            assert_eq!(bits(&together), bits(&alone), "{far} at {at}");
        }
    }
}

fn backward_kernels_match_their_formulas<T: Real>() {
    type Pair<T> =
        (fn(&mut [T], &[T], &[T]) -> Result<(), Error>, fn(&mut [T], &[T]) -> Result<(), Error>);
    let both = |(kernel, in_place): Pair<T>, reference: fn(f64, f64) -> f64| {
        check(|out, [grad, at]| kernel(out, grad, at), |_, [grad, at]| reference(grad, at));
        check(|grad, [at]| in_place(grad, at), |grad, [at]| reference(grad, at));
    };
    both((math::exp_backward, math::exp_backward_in_place), |grad, y| grad * y);
    both((math::ln_backward, math::ln_backward_in_place), |grad, x| grad / x);
    both(
        (math::relu_backward, math::relu_backward_in_place),
        |grad, y| if y <= 0.0 { 0.0 } else { grad },
    );
    both((math::sigmoid_backward, math::sigmoid_backward_in_place), |grad, y| grad * y * (1.0 - y));
    both((math::tanh_backward, math::tanh_backward_in_place), |grad, y| grad * (1.0 - y * y));
    both((math::softplus_backward, math::softplus_backward_in_place), |grad, x| grad * sigmoid(x));
    both((math::elu_backward, math::elu_backward_in_place), |grad, y| {
        if y <= 0.0 { grad * (y + 1.0) } else { grad }
    });
    both((math::silu_backward, math::silu_backward_in_place), |grad, x| {
        // As in PyTorch, the gate is 0 once `exp` overflows in `T`.
        let s = 1.0 / (1.0 + T::of((-x).exp()).to_f64());
        grad * s * (1.0 + x * (1.0 - s))
    });
    both((math::gelu_backward, math::gelu_backward_in_place), |grad, x| {
        grad * (phi(x) + x * (-0.5 * x * x).exp() / TAU.sqrt())
    });
    both((math::gelu_tanh_backward, math::gelu_tanh_backward_in_place), |grad, x| {
        let (u, rate) = (gelu_angle(x), FRAC_2_PI.sqrt() * (1.0 + 0.134145 * x * x));
        grad * (sigmoid(2.0 * u) + 0.5 * x * rate / u.cosh().powi(2))
    });
}

fn leaky_relu_matches_its_formula<T: Real>() {
    for slope in [0.0, 0.25, 1.0] {
        let (leak, slope) =
            (|value, side| if side > 0.0 { value } else { value * slope }, T::of(slope));
        check(|out, [x]| math::leaky_relu(out, x, slope), |_, [x]| leak(x, x));
        check(|x, []| math::leaky_relu_in_place(x, slope), |x, []| leak(x, x));
        check(
            |out, [grad, y]| math::leaky_relu_backward(out, grad, y, slope),
            |_, [grad, y]| leak(grad, y),
        );
        check(
            |grad, [y]| math::leaky_relu_backward_in_place(grad, y, slope),
            |grad, [y]| leak(grad, y),
        );
    }
}

fn blends_match_their_formulas<T: Real>() {
    check(
        |target, [source]| weights::polyak(target, source, T::of(0.3)),
        |t, [s]| 0.3 * s + 0.7 * t,
    );
    check(
        |target, [source]| weights::reptile(target, source, T::of(0.6)),
        |t, [s]| 0.6 * s + 0.4 * t,
    );
    check::<T, 1>(|out, all| weights::average(out, &all), |_, [a]| a);
    check::<T, 3>(|out, all| weights::average(out, &all), |_, all| all.iter().sum::<f64>() / 3.0);
    check::<T, 4>(|out, all| weights::average(out, &all), |_, all| all.iter().sum::<f64>() / 4.0);
    check::<T, 9>(|out, all| weights::average(out, &all), |_, all| all.iter().sum::<f64>() / 9.0);
    let shares = narrow::<T>(&[1.0, 2.0, 5.0]);
    check(
        |out, all| weights::weighted_average(out, &all, &shares),
        |_, [a, b, c]| (a + 2.0 * b + 5.0 * c) / 8.0,
    );
}

fn rewards_and_priorities_match_their_formulas<T: Real>() {
    let flags = |draws: &[T]| {
        Guarded::new(&draws.iter().map(|&draw| draw > T::ONE).collect::<Vec<_>>(), Place::AtEnd)
    };
    let gamma = T::of(0.9);
    check(
        |out, [r, phi, next, draws]| {
            pbrs(out, r, phi, next, &flags(draws), gamma, Terminal::ZeroPotential)
        },
        |_, [r, phi, next, draw]| if draw > 1.0 { r - phi } else { r + 0.9 * next - phi },
    );
    check(
        |out, [r, phi, next, draws]| {
            pbrs(out, r, phi, next, &flags(draws), gamma, Terminal::RawReward)
        },
        |_, [r, phi, next, draw]| if draw > 1.0 { r } else { r + 0.9 * next - phi },
    );
    check(
        |out, [r, next, draws]| returns::td_targets(out, r, next, &flags(draws), gamma),
        |_, [r, next, draw]| if draw > 1.0 { r } else { r + 0.9 * next },
    );
    for alpha in [0.0, 0.6, 1.0, 2.5] {
        check(
            |out, [td]| priority::proportional(out, td, T::of(0.01), T::of(alpha)),
            |_, [td]| (td.abs() + 0.01).powf(alpha),
        );
        check(
            |out, [td]| priority::lap(out, td, T::of(alpha)),
            |_, [td]| td.abs().clamp(1.0, INF).powf(alpha),
        );
    }
}

fn blends_are_exact_where_promised<T: Real>() {
    let mut values = uniform::<T>(500, 1e3, &mut rng(3));
    values.extend([T::INFINITY, -T::INFINITY, T::MAX, -T::ZERO, T::ZERO, T::from_bits(1)]);
    let nans = vec![T::of(NAN); values.len()];
    for blend in [weights::polyak, weights::reptile] {
        for (start, source, rate) in
            [(&values, &values, 0.005), (&values, &nans, 0.0), (&nans, &values, 1.0)]
        {
            for len in [3, values.len()] {
                let mut target = start.clone();
                for (target, source) in target.chunks_mut(len).zip(source.chunks(len)) {
                    blend(target, source, T::of(rate)).unwrap();
                }
                assert_eq!(bits(&target), bits(&values), "rate {rate}");
            }
        }
        let mut far_apart = [T::MAX];
        blend(&mut far_apart, &[-T::MAX], T::of(0.5)).unwrap();
        assert_eq!(far_apart, [T::ZERO]);
    }
}

fn known_values_are_right<T: Real>() {
    let (of, mut out) = (narrow::<T>, vec![T::ZERO; 2]);
    pbrs(
        &mut out,
        &of(&[1.0, 2.0]),
        &of(&[0.5, 0.3]),
        &of(&[0.3, 0.8]),
        &[false; 2],
        T::of(0.99),
        Terminal::ZeroPotential,
    )
    .unwrap();
    assert_close(&out, &[0.797, 2.492], 2.0);
    for (terminal, expected) in [(Terminal::ZeroPotential, -4.0), (Terminal::RawReward, 1.0)] {
        pbrs(
            &mut out,
            &of(&[1.0; 2]),
            &of(&[5.0; 2]),
            &of(&[3.0, NAN]),
            &[true; 2],
            T::of(0.99),
            terminal,
        )
        .unwrap();
        assert_eq!(widen(&out), [expected; 2]);
    }
    returns::td_targets(&mut out, &of(&[1.0; 2]), &of(&[2.0; 2]), &[false, true], T::of(0.9))
        .unwrap();
    assert_close(&out, &[2.8, 1.0], 1.0);

    let mut out = vec![T::ZERO; 4];
    priority::lap(&mut out, &of(&[0.0, 0.5, -2.0, 10.0]), T::of(0.4)).unwrap();
    assert_eq!(widen(&out[..2]), [1.0, 1.0]);
    assert_within(&out[2..], &[1.319508, 2.511886], 3e-7);
    let td = of(&[0.0, 0.1, -0.7, 1e9]);
    priority::proportional(&mut out, &td, T::of(1e-6), T::ONE).unwrap();
    assert!(out.iter().zip(&td).all(|(&priority, td)| priority == td.abs() + T::of(1e-6)));
    priority::proportional(&mut out, &of(&[0.0, 0.5, 1.0, 2.0]), T::ZERO, T::MAX).unwrap();
    assert_eq!(widen(&out), [0.0, 0.0, 1.0, INF]);

    weights::reptile(&mut out[..2], &of(&[1.0, -2.0]), T::of(1.5)).unwrap();
    assert_eq!(widen(&out[..2]), [1.5, -3.0]);
}

fn bad_arguments_are_refused<T: Real>() {
    let (two, three, half) = (&[T::ONE; 2][..], &[T::ONE; 3][..], T::of(0.5));
    for bad in [-0.1, NAN, INF].map(T::of) {
        assert_refused("tau", 2, |out| weights::polyak(out, two, bad));
        assert_refused("lr", 2, |out| weights::reptile(out, two, bad));
        assert_refused("weights", 2, |out| {
            weights::weighted_average(out, &[two, two], &[T::ONE, bad])
        });
        assert_refused("gamma", 2, |out| {
            pbrs(out, two, two, two, &[false; 2], bad, Terminal::RawReward)
        });
        assert_refused("gamma", 2, |out| returns::td_targets(out, two, two, &[false; 2], bad));
        assert_refused("epsilon", 2, |out| priority::proportional(out, two, bad, half));
        assert_refused("alpha", 2, |out| priority::lap(out, two, bad));
    }
    for bad in [-0.1, 1.01, NAN].map(T::of) {
        assert_refused("slope", 2, |out| math::leaky_relu(out, two, bad));
        assert_refused("slope", 2, |out| math::leaky_relu_in_place(out, bad));
        assert_refused("slope", 2, |out| math::leaky_relu_backward(out, two, two, bad));
        assert_refused("slope", 2, |out| math::leaky_relu_backward_in_place(out, two, bad));
    }
    assert_refused("out", 2, |out| math::leaky_relu(out, three, half));
    assert_refused("out", 2, |out| math::leaky_relu_backward(out, three, three, half));
    assert_refused("y", 2, |out| math::leaky_relu_backward(out, two, three, half));
    assert_refused("y", 2, |out| math::leaky_relu_backward_in_place(out, three, half));
    assert_refused("tau", 2, |out| weights::polyak(out, two, T::of(1.01)));
    assert_refused("source", 2, |out| weights::polyak(out, three, T::ONE));
    assert_refused("vectors", 2, |out: &mut [T]| weights::average(out, &[]));
    assert_refused("vectors", 2, |out| weights::average(out, &[two, three]));
    assert_refused("weights", 2, |out| weights::weighted_average(out, &[two], two));
    assert_refused("sum of weights", 2, |out| weights::weighted_average(out, &[two], &[T::ZERO]));
    assert_refused("out", 2, |out| priority::lap(out, three, half));
    assert_refused("out", 2, |out| math::exp(out, three));
    assert_refused("out", 2, |out| math::tanh_backward(out, three, three));
    assert_refused("y", 2, |out| math::tanh_backward(out, two, three));
    assert_refused("x", 2, |out| math::ln_backward_in_place(out, three));
    let shape = |out: &mut [T], r, phi, next, flags: &[bool]| {
        pbrs(out, r, phi, next, flags, half, Terminal::ZeroPotential)
    };
    assert_refused("out", 3, |out| shape(out, two, two, two, &[false; 2]));
    assert_refused("phi", 2, |out| shape(out, two, three, two, &[false; 2]));
    assert_refused("phi_next", 2, |out| shape(out, two, two, three, &[false; 2]));
    assert_refused("terminated", 2, |out| shape(out, two, two, two, &[false; 3]));
    assert_refused("terminated", 2, |out| returns::td_targets(out, two, two, &[false; 3], half));
    assert_refused("next_values", 2, |out| returns::td_targets(out, two, three, &[false; 2], half));
    assert_refused("out", 3, |out| returns::td_targets(out, two, two, &[false; 2], half));
}

#[test]
fn an_error_is_small_and_says_what_was_expected_and_found() {
    assert!(size_of::<Error>() <= 5 * size_of::<u64>());
    let error = weights::polyak(&mut [0.0_f32], &[0.0], 1.5).unwrap_err();
    assert_eq!(
        error,
        Error::Value { argument: "tau", expected: Domain::Unit, found: crate::Number::F32(1.5) }
    );
    assert_eq!(error.to_string(), "tau: expected a number from 0 to 1, found 1.5");
    let error = weights::polyak(&mut [0.0_f64], &[], 0.5).unwrap_err();
    assert_eq!(error.to_string(), "source: expected length 1, found 0");
}
