//! Dense layers on small integers, whose sums are exact in any order.

use policy_kernels::linalg::{Activation, Dense};
use policy_kernels::nn::{Layer, Network};
use policy_kernels::policy::{Head, Policy};

use super::{Arena, Number, Verdict, expect, take};

/// `[batch, inputs, outputs]`, small enough for a Cortex-M0.
const SHAPES: [[usize; 3]; 9] = [
    [1, 1, 1],
    [1, 13, 9],
    [2, 35, 3],
    [3, 5, 3],
    [7, 3, 19],
    [9, 10, 1],
    [11, 9, 11],
    [25, 9, 5],
    [4, 6, 26],
];

/// A Cortex-M with an FPU has kernels of its own, which no host test reaches. Their loops can start at
/// any step, their tiles have several widths, and their lists hold 64 terms.
const HAS_OWN_KERNELS: bool = cfg!(target_abi = "eabihf");

pub(super) fn dense_shapes<T: Number>(arena: Arena<'_>) -> Verdict {
    SHAPES.into_iter().try_for_each(|shape| dense::<T>(arena, shape, 1))?;
    if HAS_OWN_KERNELS && size_of::<T>() == 4 {
        for size in (1..=34).chain([63, 64, 65, 128, 131]) {
            let shapes = [
                [1, size, 29],
                [1, 21, size],
                [9, size, 29],
                [13, 17, size],
                [size, 13, 9],
                [size, 31, 4],
            ];
            for (shape, zeros) in
                shapes.into_iter().flat_map(|shape| [0, 3, 5, 7, 8].map(|zeros| (shape, zeros)))
            {
                dense::<T>(arena, shape, zeros)?;
            }
        }
    }
    if HAS_OWN_KERNELS {
        refuses_wild_observations::<T>()?;
    }
    keeps_nan::<T>()
}

/// Integers from −5 to 5, of which about so many `eighths` are zero. A NaN stands on each side, to spoil
/// a sum that reads too far.
fn integers<'a, T: Number>(
    arena: &mut Arena<'a>,
    len: usize,
    eighths: u32,
) -> Verdict<&'a mut [T]> {
    let values = take(arena, len + 2)?;
    let mut bits = arena.len() as u32;
    values.fill_with(|| {
        bits = bits.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let size = if bits >> 29 < eighths { 0 } else { 1 + (bits >> 16 & 0xff) as i32 % 5 };
        T::from_f64(f64::from(if bits >> 28 & 1 == 0 { size } else { -size }))
    });
    (values[0], values[len + 1]) = (T::from_f64(f64::NAN), T::from_f64(f64::NAN));
    Ok(values)
}

fn inside<T>(values: &mut [T]) -> &mut [T] {
    let end = values.len() - 1;
    &mut values[1..end]
}

/// Whether a result has these cells, and still has its NaN on each side.
#[track_caller]
fn matches<T: Number>(
    found: &mut [T],
    columns: usize,
    cell: &dyn Fn(usize, usize) -> T,
) -> Verdict {
    let is_fenced = [found[0], found[found.len() - 1]].into_iter().all(|end| end.into().is_nan());
    expect(
        is_fenced
            && inside(found)
                .iter()
                .enumerate()
                .all(|(at, &found)| found == cell(at / columns, at % columns)),
    )
}

fn sum<T: Number>(count: usize, term: impl Fn(usize) -> T) -> T {
    (0..count).fold(T::zero(), |sum, i| sum + term(i))
}

fn dense<T: Number>(
    mut arena: Arena<'_>,
    [batch, inputs, outputs]: [usize; 3],
    zeros: u32,
) -> Verdict {
    let mut fresh = |len, zeros| integers::<T>(&mut arena, len, zeros);
    let parameters = &*inside(fresh(outputs * (inputs + 1), 1)?);
    let (weights, bias) = parameters.split_at(outputs * inputs);
    let (x, delta) =
        (&*inside(fresh(batch * inputs, zeros)?), &*inside(fresh(batch * outputs, zeros)?));
    let (by_weights, by_bias, by_input, y) =
        (fresh(weights.len(), 0)?, fresh(outputs, 0)?, fresh(x.len(), 0)?, fresh(delta.len(), 0)?);
    let layer = Dense::new(weights, bias)?;

    let gate = |open: T, value: T| if open > T::zero() { value } else { T::zero() };
    let output = |row, o: usize| {
        let total = bias[o] + sum(inputs, |i| x[row * inputs + i] * weights[o * inputs + i]);
        gate(total, total)
    };
    layer.forward(inside(y), x, Activation::Relu)?;
    matches(y, outputs, &output)?;
    if HAS_OWN_KERNELS {
        let layers = [Layer::dense(outputs, Activation::Relu)];
        let network = Network::new(inputs, &layers);
        let step =
            network.step(fresh(network.acting_len(), 0)?, parameters, &x[..inputs], &mut [])?;
        expect((0..outputs).all(|o| step[o] == output(0, o)))?;
    }

    // The batch goes whole, and then in two parts.
    for first in [batch, 1] {
        let ((first_deltas, other_deltas), (first_x, other_x)) =
            (delta.split_at(first * outputs), x.split_at(first * inputs));
        layer.parameter_gradient(inside(by_weights), inside(by_bias), first_deltas, first_x)?;
        layer.add_parameter_gradient(inside(by_weights), inside(by_bias), other_deltas, other_x)?;
        matches(by_weights, inputs, &|o, i| {
            sum(batch, |row| delta[row * outputs + o] * x[row * inputs + i])
        })?;
        matches(by_bias, outputs, &|_, o| sum(batch, |row| delta[row * outputs + o]))?;
    }

    layer.delta_below(inside(by_input), delta, x, Activation::Relu)?;
    matches(by_input, inputs, &|row, i| {
        gate(
            x[row * inputs + i],
            sum(outputs, |o| delta[row * outputs + o] * weights[o * inputs + i]),
        )
    })
}

/// A ReLU passes a NaN of either sign, and so does its gradient's gate.
fn keeps_nan<T: Number>() -> Verdict {
    let (ones, mut out) = ([T::one(); 9], [T::zero(); 9]);
    for nan in [f64::NAN, -f64::NAN].map(T::from_f64) {
        Dense::new(&ones, &ones)?.forward(&mut out, &[nan], Activation::Relu)?;
        // One at a time, since LLVM compiles `is_nan` wrongly when it vectorises it for Helium.
        expect(out.iter().all(|&value| core::hint::black_box(value).into().is_nan()))?;
        Dense::new(&ones, &ones[..1])?.delta_below(
            &mut out,
            &ones[..1],
            &[nan; 9],
            Activation::Relu,
        )?;
        expect(out == ones)?;
    }
    Ok(())
}

/// A chip tests an observation's range by its bits, four values at a time.
fn refuses_wild_observations<T: Number>() -> Verdict {
    let (layers, weights) = ([Layer::dense(1, Activation::Identity)], [T::one(); 10]);
    let policy = Policy::new(Network::new(9, &layers), &weights, Head::Plain, None)?;
    let limit = if size_of::<T>() == 4 { 1e15 } else { 1e150 };
    let cases =
        [(limit, true), (limit * 1.000_001, false), (f64::INFINITY, false), (f64::NAN, false)];
    for (at, sign) in (0..9).flat_map(|at| [(at, 1.0), (at, -1.0)]) {
        for (value, is_accepted) in cases {
            let mut observation = [T::one(); 9];
            observation[at] = T::from_f64(value.copysign(sign));
            let outcome = policy.act(&mut [T::zero()], &observation, &mut [T::zero(); 10]);
            expect(outcome.is_ok() == is_accepted)?;
        }
    }
    Ok(())
}
