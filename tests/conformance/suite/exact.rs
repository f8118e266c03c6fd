//! Checks whose answers are exact: special values, and sums of small integers at many sizes.

use policy_kernels::layout::{self, Edge};
use policy_kernels::{math, nn, returns, weights};

use super::{Arena, Number, Verdict, expect, take};

/// Integers from −5 to 5.
fn integers<'a, T: Number>(arena: &mut Arena<'a>, len: usize, seed: usize) -> Verdict<&'a mut [T]> {
    let values = take(arena, len)?;
    values
        .iter_mut()
        .enumerate()
        .for_each(|(i, value)| *value = T::from_f64(((i * i + seed * i + seed) % 11) as f64 - 5.0));
    Ok(values)
}

fn sum<T: Number>(count: usize, term: impl Fn(usize) -> T) -> T {
    (0..count).fold(T::zero(), |sum, i| sum + term(i))
}

pub(super) fn special_values<T: Number>(_: Arena<'_>) -> Verdict {
    const INF: f64 = f64::INFINITY;
    const NAN: f64 = f64::NAN;
    let check = |kernel: fn(&mut [T]), x: [f64; 5], expected: [f64; 5]| {
        let mut x = x.map(T::from_f64);
        kernel(&mut x);
        expect(x.into_iter().map(T::into).zip(expected).all(|(found, expected): (f64, f64)| {
            found == expected || (found.is_nan() && expected.is_nan())
        }))
    };
    let extremes = [NAN, INF, -INF, 1e3, -1e3];
    check(math::exp_in_place, extremes, [NAN, INF, 0.0, INF, 0.0])?;
    check(math::relu_in_place, extremes, [NAN, INF, 0.0, 1e3, 0.0])?;
    check(math::sigmoid_in_place, extremes, [NAN, 1.0, 0.0, 1.0, 0.0])?;
    check(math::tanh_in_place, extremes, [NAN, 1.0, -1.0, 1.0, -1.0])?;
    check(math::softplus_in_place, extremes, [NAN, INF, 0.0, 1e3, 0.0])?;
    check(math::elu_in_place, extremes, [NAN, INF, -1.0, 1e3, -1.0])?;
    for gated in [math::silu_in_place, math::gelu_in_place, math::gelu_tanh_in_place] {
        check(gated, extremes, [NAN, INF, NAN, 1e3, 0.0])?;
    }
    check(math::ln_in_place, [NAN, INF, -1.0, 0.0, 1.0], [NAN, INF, NAN, -INF, 0.0])?;
    // The least subnormal, and back.
    let (least, power) =
        if size_of::<T>() == 4 { (1.401_298_464_324_817e-45, -103.3) } else { (5e-324, -744.5) };
    check(math::exp_in_place, [0.0, -0.0, least, power, -INF], [1.0, 1.0, 1.0, least, 0.0])
}

pub(super) fn every_length<T: Number>(mut arena: Arena<'_>) -> Verdict {
    const MOST: usize = 41;
    let [x, y, out] = [
        integers::<T>(&mut arena, MOST, 1)?,
        integers(&mut arena, MOST, 2)?,
        take(&mut arena, MOST + 2)?,
    ];
    let (flags, canary): ([bool; MOST], _) =
        (core::array::from_fn(|i| i % 3 == 0), T::from_f64(99.0));
    for len in 1..=MOST {
        out.fill(canary);
        let (x, y, flags, own) = (&x[MOST - len..], &y[..len], &flags[..len], &mut out[1..=len]);
        returns::td_targets(own, x, y, flags, T::one())?;
        expect((0..len).all(|i| own[i] == if flags[i] { x[i] } else { x[i] + y[i] }))?;
        weights::average(own, &[x, y])?;
        expect((0..len).all(|i| own[i] + own[i] == x[i] + y[i]))?;
        let loss = nn::mse(own, x, y)?.into() * len as f64;
        expect((loss - sum(len, |i| (x[i] - y[i]) * (x[i] - y[i])).into()).abs() < 0.01)?;
        math::exp(own, x)?;
        for (&found, &x) in own.iter().zip(x) {
            let mut alone = [x];
            math::exp_in_place(&mut alone);
            expect(found == alone[0])?;
        }
        expect(out[0] == canary && out[len + 1] == canary)?;
    }
    Ok(())
}

pub(super) fn layouts<T: Number>(_: Arena<'_>) -> Verdict {
    let of = |values: [u8; 6]| values.map(|value| T::from_f64(value.into()));
    let (all, mut out) = (of([1, 2, 3, 4, 5, 6]), of([0; 6]));
    layout::stack(&mut out, &[&all[..3], &all[3..]], &[3], 1)?;
    expect(out == of([1, 4, 2, 5, 3, 6]))?;
    layout::unstack_add(&mut <[_; 2]>::from(out.split_at_mut(3)), &all, &[3], 1)?;
    expect(out == of([2, 7, 7, 7, 7, 12]))?;
    layout::unstack(&mut <[_; 2]>::from(out.split_at_mut(3)), &all, &[3], 1)?;
    expect(out == of([1, 3, 5, 2, 4, 6]))?;
    layout::concat(&mut out, &[&all[..4], &all[4..]], &[2, 3], 1)?;
    expect(out == of([1, 2, 5, 3, 4, 6]))?;
    layout::split(&mut <[_; 2]>::from(out.split_at_mut(4)), &all, &[2, 3], 1)?;
    expect(out == of([1, 2, 4, 5, 3, 6]))?;
    layout::copy_strided(&mut out, &all, &[2, 3], &[1, 2])?;
    expect(out == of([1, 3, 5, 2, 4, 6]))?;
    layout::shift_image(&mut out, &all, [1, 2, 3], [1, -1], Edge::Repeat)?;
    expect(out == of([2, 3, 3, 2, 3, 3]))
}
