//! Neither register width nor the number of threads changes a result.

use super::support::*;
use crate::linalg::{Activation, Dense};
use crate::simd::testing::on_every_backend;
use crate::{math, nn, priority, vector_bits};

/// The results of kernels that use wide registers or threads, on inputs long enough for both.
fn results<T: Real>() -> Vec<u64> {
    let mut x = uniform::<T>(300_003, 110.0, &mut rng(13));
    x.iter_mut().step_by(3).for_each(|x| *x *= T::of(7.0));
    let (mut out, mut all) = (x.clone(), Vec::new());
    type Kernel<T> = fn(&mut [T], &[T]) -> Result<(), Error>;
    let power: Kernel<T> = |out, x| priority::lap(out, x, T::of(0.4));
    let softmax: Kernel<T> = |out, x| math::softmax(out, x, 11);
    let activations =
        [math::sigmoid, math::tanh, math::softplus, math::elu, math::silu, math::gelu];
    for kernel in [math::exp, math::ln, power, softmax].into_iter().chain(activations) {
        kernel(&mut out, &x).unwrap();
        all.extend(bits(&out));
    }
    let small: Vec<T> = x.iter().take(2_000).map(|&x| x * T::of(0.01)).collect();
    for len in lengths().skip(1) {
        let (out, x, y) = (&mut out[..len], &small[..len], &small[7..7 + len]);
        let loss = nn::huber(out, x, y, T::ONE).unwrap();
        all.extend(bits(&[loss, nn::clip_gradient_norm(out, T::of(0.01)).unwrap()]));
        math::log_softmax(out, x, len).unwrap();
        all.extend(bits(out));
        math::softmax_backward(out, x, y, len).unwrap();
        all.extend(bits(out));
    }
    let tiled = [
        [450, 301, 203],
        [20, 11, 37],
        [20, 6, 37],
        [70, 17, 263],
        [20, 37, 19],
        [1, 64, 70],
        [1_001, 3, 290],
    ];
    let streamed = [[1, 256, 70], [2, 136, 83], [91, 141, 1], [77, 499, 2], [85, 2, 140]];
    for [batch, inputs, outputs] in tiled.into_iter().chain(streamed) {
        let (weights, bias) = (&x[..inputs * outputs], &x[..outputs]);
        let (layer, input, delta) =
            (Dense::new(weights, bias).unwrap(), &x[..batch * inputs], &x[..batch * outputs]);
        let [mut y, mut by_input, mut by_weights, mut by_bias] =
            [delta, input, weights, bias].map(<[T]>::to_vec);
        layer.forward(&mut y, input, Activation::Relu).unwrap();
        layer.delta_below(&mut by_input, delta, input, Activation::Relu).unwrap();
        layer.parameter_gradient(&mut by_weights, &mut by_bias, delta, input).unwrap();
        layer.add_parameter_gradient(&mut by_weights, &mut by_bias, delta, input).unwrap();
        all.extend(bits(&[y, by_input, by_weights, by_bias].concat()));
    }
    all
}

#[test]
fn a_backend_gives_the_same_bits_at_every_width() {
    let mut by_width = std::collections::BTreeMap::new();
    on_every_backend(|| {
        // The portable path does not fuse or order its sums as vectors do.
        if vector_bits() > 0 {
            by_width.insert(vector_bits(), (results::<f32>(), results::<f64>()));
        }
    });
    let Some((_, narrowest)) = by_width.pop_first().filter(|_| !by_width.is_empty()) else {
        return say_skipped("comparing register widths needs AVX-512, and its feature");
    };
    for (width, found) in by_width {
        assert!(found == narrowest, "at {width} bits");
    }
}

#[cfg(feature = "rayon")]
#[test]
fn threads_give_the_bits_of_one_thread() {
    let [one, five] =
        [1, 5].map(|threads| with_threads(threads, || (results::<f32>(), results::<f64>())));
    assert!(one == five);
}

#[cfg(not(feature = "rayon"))]
#[test]
#[ignore = "needs the rayon feature"]
fn threads_give_the_bits_of_one_thread() {
    say_skipped("comparing threads needs the rayon feature");
}

#[cfg(feature = "rayon")]
#[test]
fn threads_share_a_tall_thin_product() {
    let (batch, inputs) = (16_001, 512);
    let x = uniform::<f32>(batch * inputs, 1.0, &mut rng(14));
    let layer = Dense::new(&x[..2 * inputs], &x[..2]).unwrap();
    let [one, five] = [1, 5].map(|threads| {
        let mut y = vec![0.0; 2 * batch];
        with_threads(threads, || layer.forward(&mut y, &x, Activation::Identity)).unwrap();
        bits(&y)
    });
    assert!(one == five);
}

#[cfg(feature = "rayon")]
fn with_threads<R: Send>(count: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap().install(work)
}
