//! The kernels on slices. A name's number is their length.

use core::hint::black_box;

use firmware::{Random, measure};
use policy_kernels::layout::{self, Edge};
use policy_kernels::nn::{self, Adam, AdamConfig, Sgd, SgdConfig, SquashedGaussian};
use policy_kernels::returns::{self, Trajectory, VTrace};
use policy_kernels::sinkhorn::{self, Sinkhorn};
use policy_kernels::{Error, math, priority, random, reward, weights};
use rand_core::SeedableRng;

use crate::Bench;

const LEN: usize = 1_024;

pub fn arithmetic(bench: &mut Bench) -> Result<(), Error> {
    let [out, spare, x, y, z, positive] = [(); 6].map(|()| bench.values(LEN));
    let (flags, mut rng) =
        (&core::array::from_fn::<_, LEN, _>(|i| i % 50 == 0), Random::seed_from_u64(1));
    math::exp_in_place(positive);
    measure("polyak_1024", || weights::polyak(out, x, black_box(0.005)))?;
    measure("reptile_1024", || weights::reptile(out, x, black_box(0.1)))?;
    measure("average_of_4_1024", || weights::average(out, &[x, y, z, positive]))?;
    measure("weighted_average_of_2_1024", || {
        weights::weighted_average(out, &[x, y], &positive[..2])
    })?;
    measure("pbrs_1024", || {
        reward::pbrs(out, x, y, z, flags, 0.99, reward::Terminal::ZeroPotential)
    })?;
    measure("proportional_1024", || priority::proportional(out, x, 1e-6, 0.6))?;
    measure("lap_1024", || priority::lap(out, x, 0.4))?;
    measure("exp_1024", || math::exp(out, x))?;
    measure("ln_1024", || math::ln(out, positive))?;
    measure("relu_1024", || math::relu(out, x))?;
    measure("sigmoid_1024", || math::sigmoid(out, x))?;
    measure("tanh_1024", || math::tanh(out, x))?;
    measure("softplus_1024", || math::softplus(out, x))?;
    measure("softmax_1024", || math::softmax(out, x, 16))?;
    measure("log_softmax_1024", || math::log_softmax(out, x, 16))?;
    measure("relu_backward_1024", || math::relu_backward(out, x, y))?;
    measure("tanh_backward_1024", || math::tanh_backward(out, x, y))?;
    measure("softmax_backward_1024", || math::softmax_backward(out, x, positive, 16))?;

    let steps = Trajectory { rewards: x, next_values: y, terminated: flags, truncated: flags };
    measure("td_targets_1024", || returns::td_targets(out, x, y, flags, 0.99))?;
    measure("n_step_1024", || returns::n_step(out, &steps, 0.99, 5))?;
    measure("gae_1024", || returns::gae(out, spare, &steps, z, 0.99, 0.95))?;
    measure("vtrace_1024", || returns::vtrace(out, spare, &steps, z, y, &VTrace::new(0.99)))?;

    measure("huber_1024", || nn::huber(out, x, y, 1.0))?;
    measure("clip_gradient_norm_1024", || nn::clip_gradient_norm(out, 1e6))?;
    measure("squashed_gaussian_1024", || SquashedGaussian::new(x, y, z)?.sample(out, spare))?;
    measure("fill_normal_1024", || {
        random::fill_normal(out, &mut rng);
        Ok(())
    })?;
    let mut adam = Adam::new(bench.values(2 * LEN), LEN, AdamConfig::new(1e-3))?;
    adam.step(out, y)?;
    measure("adam_1024", || adam.step(out, x))?;
    let mut sgd = Sgd::new(spare, SgdConfig { momentum: 0.9, ..SgdConfig::new(1e-3) })?;
    sgd.step(out, y)?;
    measure("sgd_1024", || sgd.step(out, x))
}

pub fn layouts(bench: &mut Bench) -> Result<(), Error> {
    let [out, x] = [(); 2].map(|()| bench.values(LEN));
    let parts = [&x[..LEN / 4]; 4];
    measure("stack_first_axis_1024", || layout::stack(out, &parts, &[LEN / 4], 0))?;
    measure("stack_last_axis_1024", || layout::stack(out, &parts, &[LEN / 4], 1))?;
    measure("concat_1024", || layout::concat(out, &[&x[LEN / 4..], parts[0]], &[LEN / 4, 4], 1))?;
    measure("copy_strided_1024", || layout::copy_strided(out, x, &[32, 32], &[1, 32]))?;
    measure("shift_image_1024", || {
        layout::shift_image(out, x, [1, 32, 32], [1, -2], Edge::Repeat)
    })?;

    let (cost, weights, mut solver) =
        (&mut out[..256], [1.0 / 16.0; 16], Sinkhorn::<f32, 16, 16>::new());
    measure("cosine_16x16x8", || sinkhorn::cost::cosine(cost, &x[..128], &x[128..256], 8))?;
    measure("sinkhorn_16x16", || {
        solver.solve(cost, &weights, &weights, 0.01, &sinkhorn::Options::default()).map(drop)
    })
}
