//! Prints `name instructions` for each kernel on the emulated Cortex-M4F, in `f32`.
//! A name that ends in a number gives the length of the slices.

#![no_std]
#![no_main]

use core::hint::black_box;

use firmware::{Counter, Random};
use policy_kernels::layout::{self, Edge};
use policy_kernels::learn::{Bounds, Dqn, Outcome, Ppo, PpoConfig, Rollout, Sac, Shape, Td3};
use policy_kernels::linalg::Activation::{Identity, Relu, Tanh};
use policy_kernels::linalg::Dense;
use policy_kernels::nn::{
    self, Adam, AdamConfig, Hidden, Layer, Mlp, Network, Sgd, SgdConfig, SquashedGaussian,
};
use policy_kernels::policy::{Head, Policy};
use policy_kernels::replay::{self, Action, Experience, Replay, Transition};
use policy_kernels::returns::{self, Trajectory, VTrace};
use policy_kernels::sinkhorn::{self, Sinkhorn};
use policy_kernels::{Error, math, priority, random, reward, weights};
use rand_core::SeedableRng;

const LEN: usize = 1_024;
/// That of the host's Pendulum example.
const SHAPE: Shape = Shape::new(3, 1, Hidden::new(&[64, 64], Relu), 100);
const MEMORY_LEN: usize = 600_000;

#[cortex_m_rt::entry]
fn start() -> ! {
    static mut MEMORY: [f32; MEMORY_LEN] = [0.0; MEMORY_LEN];
    let mut bench =
        Bench { counter: Counter::start(), memory: MEMORY, rng: Random::seed_from_u64(0) };
    firmware::exit(
        [slices, layouts, layers, learners].into_iter().try_for_each(|group| group(&mut bench)),
    )
}

struct Bench {
    counter: Counter,
    memory: &'static mut [f32],
    rng: Random,
}

impl Bench {
    /// Values from −2 to 2, whose length the compiler cannot see.
    fn values(&mut self, len: usize) -> &'static mut [f32] {
        let values = self.memory.split_off_mut(..len).expect("MEMORY_LEN is large enough");
        values.fill_with(|| random::uniform(-2.0, 2.0, &mut self.rng));
        black_box(values)
    }

    fn print<R>(
        &mut self,
        name: &str,
        work: impl FnMut() -> Result<R, Error>,
    ) -> Result<(), Error> {
        self.counter.count(8, work).map(|count| semihosting::println!("{name} {count}"))
    }
}

fn slices(bench: &mut Bench) -> Result<(), Error> {
    let [out, spare, x, y, z, positive] = [(); 6].map(|()| bench.values(LEN));
    let (flags, mut rng) =
        (&core::array::from_fn::<_, LEN, _>(|i| i % 50 == 0), Random::seed_from_u64(1));
    math::exp_in_place(positive);
    bench.print("polyak_1024", || weights::polyak(out, x, black_box(0.005)))?;
    bench.print("reptile_1024", || weights::reptile(out, x, black_box(0.1)))?;
    bench.print("average_of_4_1024", || weights::average(out, &[x, y, z, positive]))?;
    bench.print("weighted_average_of_2_1024", || {
        weights::weighted_average(out, &[x, y], &positive[..2])
    })?;
    bench.print("pbrs_1024", || {
        reward::pbrs(out, x, y, z, flags, 0.99, reward::Terminal::ZeroPotential)
    })?;
    bench.print("proportional_1024", || priority::proportional(out, x, 1e-6, 0.6))?;
    bench.print("lap_1024", || priority::lap(out, x, 0.4))?;
    bench.print("exp_1024", || math::exp(out, x))?;
    bench.print("ln_1024", || math::ln(out, positive))?;
    bench.print("relu_1024", || math::relu(out, x))?;
    bench.print("sigmoid_1024", || math::sigmoid(out, x))?;
    bench.print("tanh_1024", || math::tanh(out, x))?;
    bench.print("softplus_1024", || math::softplus(out, x))?;
    bench.print("softmax_1024", || math::softmax(out, x, 16))?;
    bench.print("log_softmax_1024", || math::log_softmax(out, x, 16))?;
    bench.print("relu_backward_1024", || math::relu_backward(out, x, y))?;
    bench.print("tanh_backward_1024", || math::tanh_backward(out, x, y))?;
    bench.print("softmax_backward_1024", || math::softmax_backward(out, x, positive, 16))?;

    let steps = Trajectory { rewards: x, next_values: y, terminated: flags, truncated: flags };
    bench.print("td_targets_1024", || returns::td_targets(out, x, y, flags, 0.99))?;
    bench.print("n_step_1024", || returns::n_step(out, &steps, 0.99, 5))?;
    bench.print("gae_1024", || returns::gae(out, spare, &steps, z, 0.99, 0.95))?;
    bench.print("vtrace_1024", || returns::vtrace(out, spare, &steps, z, y, &VTrace::new(0.99)))?;

    bench.print("huber_1024", || nn::huber(out, x, y, 1.0))?;
    bench.print("clip_gradient_norm_1024", || nn::clip_gradient_norm(out, 1e6))?;
    bench.print("squashed_gaussian_1024", || SquashedGaussian::new(x, y, z)?.sample(out, spare))?;
    bench.print("fill_normal_1024", || {
        random::fill_normal(out, &mut rng);
        Ok(())
    })?;
    let mut adam = Adam::new(bench.values(2 * LEN), LEN, AdamConfig::new(1e-3))?;
    bench.print("adam_1024", || adam.step(out, x))?;
    let mut sgd = Sgd::new(spare, SgdConfig { momentum: 0.9, ..SgdConfig::new(1e-3) })?;
    bench.print("sgd_1024", || sgd.step(out, x))
}

fn layouts(bench: &mut Bench) -> Result<(), Error> {
    let [out, x] = [(); 2].map(|()| bench.values(LEN));
    let parts = [&x[..LEN / 4]; 4];
    bench.print("stack_first_axis_1024", || layout::stack(out, &parts, &[LEN / 4], 0))?;
    bench.print("stack_last_axis_1024", || layout::stack(out, &parts, &[LEN / 4], 1))?;
    bench.print("concat_1024", || {
        layout::concat(out, &[&x[LEN / 4..], parts[0]], &[LEN / 4, 4], 1)
    })?;
    bench.print("copy_strided_1024", || layout::copy_strided(out, x, &[32, 32], &[1, 32]))?;
    bench.print("shift_image_1024", || {
        layout::shift_image(out, x, [1, 32, 32], [1, -2], Edge::Repeat)
    })?;

    let (cost, weights, mut solver) =
        (&mut out[..256], [1.0 / 16.0; 16], Sinkhorn::<f32, 16, 16>::new());
    bench.print("cosine_16x16x8", || sinkhorn::cost::cosine(cost, &x[..128], &x[128..256], 8))?;
    bench.print("sinkhorn_16x16", || {
        solver.solve(cost, &weights, &weights, 0.01, &sinkhorn::Options::default()).map(drop)
    })
}

fn layers(bench: &mut Bench) -> Result<(), Error> {
    let [weights, weights_grad, bias, bias_grad, input, delta, out] =
        [4096, 4096, 64, 64, 2048, 2048, 2048].map(|len| bench.values(len));
    let layer = Dense::new(weights, bias)?;
    bench.print("dense_32x64x64", || layer.forward(out, input, Relu))?;
    bench.print("dense_1x64x64", || layer.forward(&mut out[..64], &input[..64], Relu))?;
    bench.print("dense_parameter_gradient_32x64x64", || {
        layer.parameter_gradient(weights_grad, bias_grad, delta, input)
    })?;
    bench.print("dense_input_gradient_32x64x64", || layer.delta_below(out, delta, input, Relu))?;

    let mlp = black_box(Mlp::new(13, Hidden::new(&[64, 64], Relu), 4));
    let parameters = bench.values(mlp.parameter_len());
    let policy = Policy::new(mlp, parameters, Head::Plain, None)?;
    bench.print("inference_13_64_64_4", || policy.act(&mut delta[..4], &input[..13], out))?;

    const RECURRENT: &[Layer] =
        &[Layer::dense(16, Relu), Layer::Gru { size: 16 }, Layer::dense(4, Identity)];
    let network = black_box(Network::new(22, RECURRENT));
    let policy = Policy::new(network, bench.values(network.parameter_len()), Head::Plain, None)?;
    let state = bench.values(policy.state_len());
    bench.print("gru_22_16_16_4", || {
        policy.act_with_state(&mut delta[..4], &input[..22], state, out)
    })
}

fn learners(bench: &mut Bench) -> Result<(), Error> {
    let (bounds, rng) = (Bounds::new(&[-2.0], &[2.0])?, &mut Random::seed_from_u64(2));
    let mut replay = filled_replay(bench, SHAPE.replay(10_000))?;
    let mut sac = Sac::new(
        bench.values(Sac::<f32>::memory_len(&SHAPE)),
        SHAPE,
        bounds,
        Default::default(),
        rng,
    )?;
    bench.print("sac_act", || sac.act(&mut [0.0], black_box(&[0.5; 3])))?;
    bench.print("sac_update", || sac.update(&mut replay, rng))?;
    let mut td3 = Td3::new(
        bench.values(Td3::<f32>::memory_len(&SHAPE)),
        SHAPE,
        bounds,
        Default::default(),
        rng,
    )?;
    bench.print("td3_update", || td3.update(&mut replay, rng))?;
    let shape = Shape { actions: 2, ..SHAPE };
    let mut dqn =
        Dqn::new(bench.values(Dqn::<f32>::memory_len(&shape)), shape, Default::default(), rng)?;
    bench.print("dqn_update", || dqn.update(&mut replay, rng))?;

    let (shape, config) = (
        Shape::new(3, 1, Hidden::new(&[64, 64], Tanh), 100),
        PpoConfig { epochs: 1, ..Default::default() },
    );
    let mut ppo =
        Ppo::continuous(bench.values(Ppo::<f32>::memory_len(&shape)), shape, bounds, config, rng)?;
    let mut rollout = Rollout::new(
        bench.values(Rollout::<f32>::memory_len(shape.replay(100))),
        shape.replay(100),
    )?;
    let observations = bench.values(300);
    bench.print("ppo_100_steps_and_epoch", || {
        for seen in observations.chunks(3) {
            ppo.explore(&mut [0.0], seen, &mut rollout, rng)?;
            ppo.store(
                &mut rollout,
                Outcome {
                    reward: seen[0],
                    next_observation: seen,
                    terminated: false,
                    truncated: false,
                },
            )?;
        }
        ppo.update(&mut rollout, rng)
    })
}

/// Its actions, 0 and 1, suit both kinds of learner.
fn filled_replay(bench: &mut Bench, shape: replay::Shape) -> Result<Replay<'static, f32>, Error> {
    let mut replay = Replay::new(bench.values(Replay::<f32>::memory_len(shape)), shape)?;
    for (index, row) in bench.values(7_000).chunks(7).enumerate() {
        let (observation, next_observation, action) =
            (&row[..3], &row[3..6], Action::Discrete(index % 2));
        replay.push(Transition {
            observation,
            action,
            reward: row[6],
            next_observation,
            terminated: false,
            truncated: false,
        })?;
    }
    Ok(replay)
}
