//! The error of each `math` function and of the priorities' power, in ULP of the true value.

use super::double_double::{self as exact, Scaled, Wide, wide};
use super::support::*;
use crate::math::piecewise::{Sigmoid, Softplus, Tabled, Tanh};
use crate::math::{self, lanewise};
use crate::priority;
use crate::simd::Scalar;
use crate::simd::testing::on_every_backend;

test_everywhere!(
    sampled_errors_are_within_bounds,
    fading_tails_are_within_epsilon,
    the_power_is_within_2_ulp,
    known_values_are_right
);

struct Function<T> {
    name: &'static str,
    kernel: fn(&mut [T], &[T]) -> Result<(), Error>,
    allowed_ulp: f64,
    /// Below this input the function fades to 0, and its bound is absolute.
    tail: f64,
    /// Precise enough to judge `f32`, and right on special values.
    plain: fn(f64) -> f64,
    precise: fn(f64) -> Scaled,
}

fn functions<T: Real>() -> [Function<T>; 10] {
    let row = |name, kernel, allowed_ulp, plain, precise| Function {
        name,
        kernel,
        allowed_ulp,
        tail: -INF,
        plain,
        precise,
    };
    [
        // On x86-64, the benchmarks set it beside peers that are within 1 ULP.
        row("exp", math::exp, if backend() == "avx2" { 1.0 } else { 1.5 }, f64::exp, exact::exp),
        row("unfused exp", unfused_exp, 1.5, f64::exp, exact::exp),
        row("ln", math::ln, 2.0, f64::ln, exact::ln),
        row("sigmoid", math::sigmoid, 3.0, sigmoid, exact::sigmoid),
        row("tanh", math::tanh, 3.0, f64::tanh, exact::tanh),
        row(
            "softplus",
            math::softplus,
            3.0,
            |x| x.max(0.0) + (-x.abs()).exp().ln_1p(),
            exact::softplus,
        ),
        row("elu", math::elu, 2.0, elu, exact::elu),
        Function {
            tail: if T::IS_F32 { -88.72 } else { -709.78 },
            ..row("silu", math::silu, 4.0, |x| x * sigmoid(x), exact::silu)
        },
        Function { tail: -1.0, ..row("gelu", math::gelu, 8.0, |x| x * phi(x), exact::gelu) },
        Function {
            tail: -1.0,
            ..row(
                "gelu_tanh",
                math::gelu_tanh,
                4.0,
                |x| x * sigmoid(2.0 * gelu_angle(x)),
                exact::gelu_tanh,
            )
        },
    ]
}

/// Those that the `"fpu"` path computes in a way of its own, which gives the same bits on any CPU.
fn tabled_functions() -> [Function<f32>; 3] {
    fn by_table<F: Tabled>(out: &mut [f32], x: &[f32]) -> Result<(), Error> {
        out.iter_mut().zip(x).for_each(|(out, &x)| *out = F::at(Scalar(x)).0);
        Ok(())
    }
    let [_, _, _, sigmoid, tanh, softplus, ..] = functions();
    [
        Function { name: "tabled sigmoid", kernel: by_table::<Sigmoid>, ..sigmoid },
        Function { name: "tabled tanh", kernel: by_table::<Tanh>, ..tanh },
        Function { name: "tabled softplus", kernel: by_table::<Softplus>, ..softplus },
    ]
}

/// The polynomial without FMA, as simd128 runs it, and as the portable path does inside other kernels.
fn unfused_exp<T: Real>(out: &mut [T], x: &[T]) -> Result<(), Error> {
    out.iter_mut().zip(x).for_each(|(out, &x)| *out = lanewise::exp(Scalar(x)).0);
    Ok(())
}

fn ulp_error<T: Real>(found: T, (Wide(high, low), scale): Scaled) -> f64 {
    let (found, rounded) = (found.to_f64(), T::of(libm::scalbn(high, scale)).to_f64());
    if !rounded.is_finite() || !found.is_finite() {
        return if found == rounded || (found.is_nan() && rounded.is_nan()) { 0.0 } else { INF };
    }
    let exponent = libm::ilogb(high).max(1 - T::EXPONENT_BIAS as i32 - scale);
    let error = (libm::scalbn(found, -scale) - high - low).abs();
    libm::scalbn(error, T::FRACTION_BITS as i32 - exponent)
}

impl<T: Real> Function<T> {
    fn truth(&self, x: f64) -> Scaled {
        let plain = (self.plain)(x);
        if T::IS_F32 || !x.is_finite() || !plain.is_finite() {
            (wide(plain), 0)
        } else {
            (self.precise)(x)
        }
    }

    /// The largest `error` of a result at its input, and the input that has it.
    fn worst_by(&self, inputs: &[T], error: impl Fn(T, f64) -> f64) -> (f64, T) {
        let mut out = inputs.to_vec();
        (self.kernel)(&mut out, inputs).unwrap();
        let errors = out.into_iter().zip(inputs).map(|(found, &x)| (error(found, x.to_f64()), x));
        errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
    }

    fn is_in_tail(&self, x: f64) -> bool {
        x < self.tail && x.is_finite()
    }

    /// The largest error in ULP, outside the tail.
    fn worst(&self, inputs: &[T]) -> (f64, T) {
        self.worst_by(inputs, |found, x| {
            if self.is_in_tail(x) { 0.0 } else { ulp_error(found, self.truth(x)) }
        })
    }

    fn assert_tail_within_epsilon(&self, inputs: &[T]) {
        let (error, input) = self.worst_by(inputs, |found, x| {
            if !self.is_in_tail(x) {
                return 0.0;
            }
            (wide(found.to_f64()) - exact::unscale(self.truth(x))).0.abs() / T::EPSILON.to_f64()
        });
        std::println!(
            "the tail of {} on {}: {error:.3} EPSILON at {input:?}",
            self.name,
            backend()
        );
        assert!(error <= 1.0);
    }

    fn assert_within_bound(&self, (error, input): (f64, T)) {
        let (name, path, width) = (self.name, backend(), crate::vector_bits());
        std::println!(
            "{name} on {path} ({width} bits): {error:.3} ULP at {input:e}",
            input = input.to_f64()
        );
        assert!(error <= self.allowed_ulp, "{name} is off by {error} ULP at {input:?} on {path}");
    }
}

/// Edges and their neighbours, random bit patterns, and random values at the scales that matter.
fn samples<T: Real>(count: usize) -> Vec<T> {
    let mut rng = rng(1);
    let edges = [
        0.0,
        1.0,
        0.346,
        9.0,
        20.0,
        87.0,
        87.3365,
        88.722_84,
        103.972,
        708.0,
        708.396,
        709.782_712_893_384,
        745.133,
        INF,
        NAN,
    ];
    let edges = narrow::<T>(&edges).into_iter().chain([T::MIN_POSITIVE, T::MAX]);
    let near = edges.flat_map(|edge| {
        (0..9).map(move |step| T::from_bits((edge.to_bits() + step).saturating_sub(4)))
    });
    let mut inputs: Vec<T> = near.flat_map(|x| [x, -x]).collect();
    inputs.extend((0..count).map(|_| T::from_bits(rng.random())));
    inputs.extend((0..count / 8).map(|_| T::from_bits(rng.random_range(1..1 << T::FRACTION_BITS))));
    for reach in [0.5, 2.0, 20.0, if T::IS_F32 { 105.0 } else { 746.0 }] {
        inputs.extend(uniform::<T>(count, reach, &mut rng));
    }
    inputs
}

fn sampled_errors_are_within_bounds<T: Real>() {
    let inputs = samples::<T>(if T::IS_F32 { 20_000 } else { 4_000 });
    functions::<T>()
        .iter()
        .for_each(|function| function.assert_within_bound(function.worst(&inputs)));
}

#[test]
fn tabled_functions_are_within_bounds_and_range() {
    let mut inputs = samples::<f32>(20_000);
    // Both sides of every joint between pieces.
    inputs.extend((-80..80).map(|quarter| quarter as f32 / 4.0).flat_map(|x| [x.next_down(), x]));
    // Where the results approach 1, and must not pass it.
    inputs.extend((7.0_f32.to_bits()..18.0_f32.to_bits()).step_by(5).map(f32::from_bits));
    tabled_functions()
        .iter()
        .for_each(|function| function.assert_within_bound(function.worst(&inputs)));
    assert!(!inputs.iter().any(|&x| Tanh::at(Scalar(x)).0 > 1.0 || Sigmoid::at(Scalar(x)).0 > 1.0));
    assert_eq!(Sigmoid::at(Scalar(0.0_f32)).0, 0.5);
    for tiny in [-0.0_f32, 1e-45, -1e-40, 1e-5] {
        assert_eq!(Tanh::at(Scalar(tiny)).0.to_bits(), tiny.to_bits());
    }
}

fn fading_tails_are_within_epsilon<T: Real>() {
    assert_tails_within_epsilon(&samples::<T>(4_000));
}

fn assert_tails_within_epsilon<T: Real>(inputs: &[T]) {
    let fading = functions().into_iter().filter(|function| function.tail.is_finite());
    fading.for_each(|function| function.assert_tail_within_epsilon(inputs));
}

fn the_power_is_within_2_ulp<T: Real>() {
    let inputs: Vec<T> =
        samples::<T>(1_000).into_iter().filter(|x| x.is_finite() && *x != T::ZERO).collect();
    let mut out = inputs.clone();
    for alpha in [1e-3, 0.1, 0.4, 0.5, 0.6, 0.7, 0.999, 2.0, 7.3].map(T::of) {
        priority::proportional(&mut out, &inputs, T::ZERO, alpha).unwrap();
        for (&found, x) in out.iter().zip(widen(&inputs)) {
            let error = ulp_error(found, exact::power(x.abs(), alpha.to_f64()));
            assert!(
                error <= 2.0 * alpha.to_f64().max(1.0),
                "{x:e} ^ {alpha} is off by {error} ULP"
            );
        }
    }
}

fn known_values_are_right<T: Real>() {
    let at = |kernel: fn(&mut [T]), x: f64| {
        let mut x = [T::of(x)];
        kernel(&mut x);
        x[0].to_f64()
    };
    assert_eq!(
        [at(math::exp_in_place, 0.0), at(math::exp_in_place, -0.0), at(math::ln_in_place, 1.0)],
        [1.0, 1.0, 0.0]
    );
    assert!((at(math::sigmoid_in_place, -18.25) / 1.186e-8 - 1.0).abs() < 1e-3);
    assert_eq!(at(math::softplus_in_place, 100.0), 100.0);
    assert!(at(math::tanh_in_place, -0.0).is_sign_negative());
    assert!(at(math::elu_in_place, -0.0).is_sign_negative());

    let mut grad = [T::ONE];
    math::sigmoid_backward_in_place(&mut grad, &[T::of(at(math::sigmoid_in_place, -90.0))])
        .unwrap();
    assert!((grad[0].to_f64() / (-90.0_f64).exp() - 1.0).abs() < 1e-4);
}

#[test]
#[ignore = "takes an hour: cargo test --release -- --ignored --nocapture every_"]
fn every_f32_is_within_bounds() {
    on_every_backend(|| {
        // Every input from −1 to −16, past which the tails are far below `EPSILON`.
        let tail = (-1.0_f32).to_bits()..(-16.0_f32).to_bits();
        assert_tails_within_epsilon(&tail.map(f32::from_bits).collect::<Vec<_>>());
        functions().iter().for_each(assert_on_every_f32);
    });
}

#[test]
#[ignore = "takes minutes: cargo test --release -- --ignored --nocapture every_tabled"]
fn every_tabled_f32_is_within_bounds() {
    tabled_functions().iter().for_each(assert_on_every_f32);
}

fn assert_on_every_f32(function: &Function<f32>) {
    const BLOCK: u32 = 1 << 16;
    let block = |index: u32| (0..BLOCK).map(move |low| f32::from_bits(index * BLOCK + low));
    let worst = (0..BLOCK).map(|index| function.worst(&block(index).collect::<Vec<_>>()));
    function.assert_within_bound(worst.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap());
}

#[test]
#[ignore = "takes minutes: cargo test --release -- --ignored --nocapture many_"]
fn many_f64_are_within_bounds() {
    let inputs = samples::<f64>(2_000_000);
    on_every_backend(|| {
        assert_tails_within_epsilon(&inputs);
        functions()
            .iter()
            .for_each(|function| function.assert_within_bound(function.worst(&inputs)))
    });
}
