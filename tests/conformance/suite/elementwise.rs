//! The contract of the element-wise kernels: their accuracy, their subnormals, and that an element's
//! result is its own.

use core::hint::black_box;

use policy_kernels::returns::{self, Trajectory, VTrace};
use policy_kernels::reward::{Terminal, pbrs};
use policy_kernels::{Error, layout, math, nn, priority, weights};

use super::{Arena, Number, Verdict, expect, take};

/// Long enough for two of the largest blocks, and a tail.
const MOST: usize = 37;
const NEVER: [bool; MOST] = [false; MOST];

type Kernel<T> = fn(&mut [T], &[T]) -> Result<(), Error>;
type Closure<'a, T> = &'a dyn Fn(&mut [T], &[T]) -> Result<(), Error>;
type InPlace<T> = fn(&mut [T]);

/// Calls `check` with `special` at each position of some lengths, among copies of `ordinary`.
fn at_every_position<T: Number>(
    mut arena: Arena<'_>,
    [special, ordinary]: [T; 2],
    kernel: Closure<'_, T>,
    check: &dyn Fn(&[T], usize) -> bool,
) -> Verdict {
    let (x, out) = (take::<T>(&mut arena, MOST)?, take::<T>(&mut arena, MOST)?);
    for len in [1, 3, 4, 9, 18, MOST] {
        for at in 0..len {
            x.fill(ordinary);
            x[at] = special;
            out.fill(T::zero());
            kernel(&mut out[..black_box(len)], &x[..len])?;
            expect(check(&out[..len], at))?;
        }
    }
    Ok(())
}

/// Helium flushes subnormals, so a loop that a compiler has vectorised with it fails here.
pub(super) fn subnormals<T: Number>(arena: Arena<'_>) -> Verdict {
    fn of<T: Number>(value: f64) -> T {
        black_box(T::from_f64(value))
    }
    // Each kernel, and its result as a multiple of a subnormal input.
    let kernels: [(Kernel<T>, f64); _] = [
        (math::relu, 1.0),
        (math::tanh, 1.0),
        (math::elu, 1.0),
        (math::silu, 0.5),
        (math::gelu, 0.5),
        (math::gelu_tanh, 0.5),
        (|out, x| math::leaky_relu(out, x, of(0.5)), 1.0),
        (|out, x| math::exp_backward(out, x, &[of(2.0); MOST][..x.len()]), 2.0),
        (|out, x| math::ln_backward(out, x, &[of(2.0); MOST][..x.len()]), 0.5),
        (|out, x| math::relu_backward(out, x, x), 1.0),
        (|out, x| math::sigmoid_backward(out, x, &[of(0.5); MOST][..x.len()]), 0.25),
        (|out, x| math::tanh_backward(out, x, x), 1.0),
        (|out, x| math::softplus_backward(out, x, x), 0.5),
        (|out, x| math::elu_backward(out, x, &[of(-0.5); MOST][..x.len()]), 0.5),
        (|out, x| math::silu_backward(out, x, x), 0.5),
        (|out, x| math::gelu_backward(out, x, x), 0.5),
        (|out, x| math::gelu_tanh_backward(out, x, x), 0.5),
        (|out, x| math::leaky_relu_backward(out, x, &[of(-1.0); MOST][..x.len()], of(0.5)), 0.5),
        (|out, x| weights::polyak(out, x, of(0.25)), 0.25),
        (|out, x| weights::average(out, &[x, x]), 1.0),
        (|out, x| weights::weighted_average(out, &[x, x], &[of(1.0), of(3.0)]), 1.0),
        (|out, x| priority::proportional(out, x, of(0.0), of(1.0)), 1.0),
        (|out, x| pbrs(out, x, x, x, &NEVER[..x.len()], of(0.5), Terminal::ZeroPotential), 0.5),
        (|out, x| returns::td_targets(out, x, x, &NEVER[..x.len()], of(0.5)), 1.5),
        (|out, x| returns::n_step(out, &steps(x), of(0.5), 1), 1.5),
        (
            |out, x| {
                returns::gae(out, &mut [of(0.0); MOST][..x.len()], &steps(x), x, of(0.5), of(0.0))
            },
            0.5,
        ),
        (
            |out, x| {
                returns::vtrace(
                    out,
                    &mut [of(0.0); MOST][..x.len()],
                    &Trajectory { truncated: &[true; MOST][..x.len()], ..steps(x) },
                    x,
                    x,
                    &VTrace::new(of(0.5)),
                )
            },
            0.5,
        ),
        (|out, x| layout::unstack_add(&mut [out], x, &[x.len()], 0), 1.0),
        (|out, x| nn::Gaussian::new(x, x)?.sample(out, x), 2.0),
        (
            |out, x| {
                nn::SquashedGaussian::new(x, x, x)?.sample(out, &mut [of(0.0); MOST][..x.len()])
            },
            2.0,
        ),
        (|out, x| nn::Sgd::new(&mut [], nn::SgdConfig::new(of(0.5)))?.step(out, x), -0.5),
    ];
    let tiny = if size_of::<T>() == 4 {
        1.0 / (1_u128 << 100) as f64 / (1_u64 << 40) as f64
    } else {
        f64::from_bits(512)
    };
    for (kernel, multiple) in kernels {
        // The bits are compared, since a vectorised comparison would flush too.
        let expected = T::from_f64(tiny * multiple);
        let check = |out: &[T], at: usize| same_bits(out[at], expected);
        at_every_position(arena, [T::from_f64(tiny), T::zero()], &kernel, &check)?;
    }
    // A loss divides its gradient by the length.
    let loss =
        |out: &mut [T], x: &[T]| nn::huber(out, x, &[of(0.0); MOST][..x.len()], of(1.0)).map(drop);
    at_every_position(arena, [T::from_f64(tiny), T::zero()], &loss, &|out, at| {
        !same_bits(out[at], T::zero())
    })
}

fn steps<T>(x: &[T]) -> Trajectory<'_, T> {
    let never = &NEVER[..x.len()];
    Trajectory { rewards: x, next_values: x, terminated: never, truncated: never }
}

fn same_bits<T: Number>(a: T, b: T) -> bool {
    bytemuck::bytes_of(&a) == bytemuck::bytes_of(&b)
}

/// One value that takes a function's careful way leaves the others in its block as they were.
pub(super) fn neighbours<T: Number>(arena: Arena<'_>) -> Verdict {
    let functions: [InPlace<T>; _] = [
        math::exp_in_place,
        math::ln_in_place,
        math::sigmoid_in_place,
        math::tanh_in_place,
        math::softplus_in_place,
    ];
    // The second has a subnormal `exp`.
    let specials = [12.0, if size_of::<T>() == 4 { -95.0 } else { -720.0 }, 1e-40, f64::INFINITY];
    for (function, special) in functions.into_iter().flat_map(|f| specials.map(|x| (f, x))) {
        let inputs = [special, 0.7].map(T::from_f64);
        let mut alone = inputs;
        alone.chunks_mut(1).for_each(function);
        let kernel = |out: &mut [T], x: &[T]| {
            out.copy_from_slice(x);
            function(out);
            Ok(())
        };
        let check =
            |out: &[T], at| (0..out.len()).all(|i| same_bits(out[i], alone[usize::from(i != at)]));
        at_every_position(arena, inputs, &kernel, &check)?;
    }
    Ok(())
}

/// The `f32` functions that a path may compute in its own way, against `libm` in `f64`.
pub(super) fn accuracy(mut arena: Arena<'_>) -> Verdict {
    type Reference = fn(f64) -> f64;
    let functions: [(Kernel<f32>, Reference, f64); _] = [
        (math::exp, libm::exp, 1.5),
        (math::sigmoid, |x| 1.0 / (1.0 + libm::exp(-x)), 3.0),
        (math::tanh, |x| libm::expm1(2.0 * x) / (libm::expm1(2.0 * x) + 2.0), 3.0),
        (math::softplus, |x| libm::log1p(libm::exp(x)), 3.0),
    ];
    let (x, out) = (take::<f32>(&mut arena, 203)?, take::<f32>(&mut arena, 203)?);
    for (kernel, reference, allowed_ulp) in functions {
        for step in [1e-5, 0.0071, 0.043, 0.197, 0.87] {
            x.iter_mut().zip(-101..).for_each(|(x, index)| *x = index as f32 * step);
            kernel(out, x)?;
            for (&found, &x) in out.iter().zip(&*x) {
                let truth = reference(x.into());
                let size = (truth as f32).abs();
                let ulp = f64::from(size.next_up() - size);
                expect((f64::from(found) - truth).abs() <= allowed_ulp * ulp)?;
            }
        }
    }
    Ok(())
}

/// A trace stops at the end of an episode, and where its decay is 0. Not even NaN crosses.
pub(super) fn traces_stop<T: Number>(_: Arena<'_>) -> Verdict {
    let [zero, half, one, nan] = [0.0, 0.5, 1.0, f64::NAN].map(T::from_f64);
    let (rewards, zeros, mut out, mut spare) = ([one, one, nan], [zero; 3], [zero; 3], [zero; 3]);
    let (going, ending) = ([false; 3], [false, true, false]);
    for (terminated, truncated) in [(&ending, &going), (&going, &ending)] {
        let steps = Trajectory { rewards: &rewards, next_values: &zeros, terminated, truncated };
        returns::gae(&mut out, &mut spare, &steps, &zeros, half, one)?;
        expect(out[..2] == [one + half, one])?;
        returns::vtrace(&mut out, &mut spare, &steps, &zeros, &zeros, &VTrace::new(half))?;
        expect(out[..2] == [one + half, one] && spare[..2] == out[..2])?;
    }
    let steps = Trajectory { next_values: &zeros, ..steps(&rewards) };
    returns::gae(&mut out, &mut spare, &steps, &zeros, half, zero)?;
    expect(out[..2] == [one, one])
}
