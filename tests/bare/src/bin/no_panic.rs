//! Links only if nothing that it names can panic, since its panic handler calls a missing symbol.
//!
//! Each function is kept whole, as a pointer, so the proof holds for all arguments.

#![no_std]
#![no_main]

use core::hint::black_box;

use embedded_storage::nor_flash::{ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash};
use policy_kernels::formats::flash::Store;
use policy_kernels::formats::{IntegerFile, PolicyFile};
use policy_kernels::learn::sb3::StateDict;
use policy_kernels::learn::{
    Actor, Adapter, Bounds, Continuous, Discrete, Dqn, Link, Model, Policy, Ppo, Rollout, Sac,
    Stream, Td3, Trainer,
};
use policy_kernels::linalg::Dense;
use policy_kernels::nn::{
    self, Adam, Categorical, Gaussian, Mlp, Network, Pass, Sequential, Sgd, SquashedGaussian,
};
use policy_kernels::normalizer::{Moments, Normalizer, Scaling};
use policy_kernels::policy::IntegerPolicy;
use policy_kernels::replay::{
    Batch, CompactReplay, Experience, PrioritizedReplay, Replay, SumTree,
};
use policy_kernels::safetensors::{Document, Error, File, Record, Tensor};
use policy_kernels::sinkhorn::{self, Sinkhorn, Solution, fixed};
use policy_kernels::{Real, layout, math, priority, random, returns, reward, weights};
use rand_core::{Infallible, TryRng};

macro_rules! keep {
    ($($function:expr),+ $(,)?) => { $(black_box($function as *const ());)+ };
}

/// For a function with `impl Trait` arguments, whose types are given here.
macro_rules! keep_as {
    ($($function:expr => ($($argument:ty),*)),+ $(,)?) => {
        $(black_box::<fn($($argument),*) -> _>($function);)+
    };
}

fn slice_kernels<T: Real>() {
    keep!(
        weights::polyak::<T>,
        weights::reptile::<T>,
        weights::average::<T>,
        weights::weighted_average::<T>
    );
    keep!(reward::pbrs::<T>, priority::proportional::<T>, priority::lap::<T>);
    keep!(
        math::exp::<T>,
        math::exp_in_place::<T>,
        math::exp_backward::<T>,
        math::exp_backward_in_place::<T>
    );
    keep!(
        math::ln::<T>,
        math::ln_in_place::<T>,
        math::ln_backward::<T>,
        math::ln_backward_in_place::<T>
    );
    keep!(
        math::relu::<T>,
        math::relu_in_place::<T>,
        math::relu_backward::<T>,
        math::relu_backward_in_place::<T>
    );
    keep!(
        math::sigmoid::<T>,
        math::sigmoid_in_place::<T>,
        math::sigmoid_backward::<T>,
        math::sigmoid_backward_in_place::<T>
    );
    keep!(
        math::tanh::<T>,
        math::tanh_in_place::<T>,
        math::tanh_backward::<T>,
        math::tanh_backward_in_place::<T>
    );
    keep!(
        math::softplus::<T>,
        math::softplus_in_place::<T>,
        math::softplus_backward::<T>,
        math::softplus_backward_in_place::<T>
    );
    keep!(
        math::elu::<T>,
        math::elu_in_place::<T>,
        math::elu_backward::<T>,
        math::elu_backward_in_place::<T>
    );
    keep!(
        math::silu::<T>,
        math::silu_in_place::<T>,
        math::silu_backward::<T>,
        math::silu_backward_in_place::<T>
    );
    keep!(
        math::gelu::<T>,
        math::gelu_in_place::<T>,
        math::gelu_backward::<T>,
        math::gelu_backward_in_place::<T>
    );
    keep!(
        math::gelu_tanh::<T>,
        math::gelu_tanh_in_place::<T>,
        math::gelu_tanh_backward::<T>,
        math::gelu_tanh_backward_in_place::<T>
    );
    keep!(
        math::leaky_relu::<T>,
        math::leaky_relu_in_place::<T>,
        math::leaky_relu_backward::<T>,
        math::leaky_relu_backward_in_place::<T>
    );
    keep!(
        math::softmax::<T>,
        math::log_softmax::<T>,
        math::softmax_backward::<T>,
        math::log_softmax_backward::<T>
    );
    keep!(
        returns::td_targets::<T>,
        returns::n_step::<T>,
        returns::gae::<T>,
        returns::vtrace::<T>,
        returns::standardize::<T>
    );
    keep!(
        layout::stack::<T>,
        layout::unstack::<T>,
        layout::unstack_add::<T>,
        layout::concat::<T>,
        layout::split::<T>
    );
    keep!(
        layout::copy_strided::<T>,
        layout::copy_row::<T>,
        layout::shift_image::<T>,
        layout::shift_image::<u8>
    );
    keep!(
        Dense::<T>::new,
        Dense::<T>::forward,
        Dense::<T>::parameter_gradient,
        Dense::<T>::add_parameter_gradient,
        Dense::<T>::input_gradient,
        Dense::<T>::delta_below
    );
    keep_as!(random::fill_normal::<T> => (_, &mut Rng));
}

fn transport<T: Real>() {
    type Solver<T> = Sinkhorn<T, 12, 7>;
    keep!(
        Solver::<T>::solve,
        Solver::<T>::balance,
        Solver::<T>::iterate,
        Solver::<T>::resume,
        Solver::<T>::solution,
        Solver::<T>::imitation_rewards
    );
    keep!(
        Solution::<T>::plan,
        Solution::<T>::transport_cost,
        Solution::<T>::row_costs,
        Solution::<T>::potentials,
        Solution::<T>::scalings
    );
    keep!(
        Solution::<T>::row_residual,
        Solution::<T>::column_residual,
        sinkhorn::row_residual::<T>,
        sinkhorn::column_residual::<T>
    );
    keep!(sinkhorn::cost::cosine::<T>, sinkhorn::cost::squared_distance::<T>);
    keep!(
        fixed::Sinkhorn::<12, 7>::solve,
        fixed::Sinkhorn::<12, 7>::balance,
        fixed::Sinkhorn::<12, 7>::solution
    );
    keep!(fixed::Solution::plan, fixed::Solution::transport_cost);
}

fn networks_and_replay<T: Real>() {
    keep!(
        Mlp::forward::<T>,
        Network::new,
        Network::forward::<T>,
        Network::step::<T>,
        Pass::<T>::accumulate,
        Pass::<T>::backward,
        Pass::<T>::input_gradient,
        Pass::<T>::backward_with_input
    );
    keep!(
        nn::mse::<T>,
        nn::huber::<T>,
        nn::clip_gradient_norm::<T>,
        Adam::<T>::new,
        Adam::<T>::step,
        Sgd::<T>::new,
        Sgd::<T>::step
    );
    keep!(
        Gaussian::<T>::sample,
        Gaussian::<T>::log_probs,
        Gaussian::<T>::entropies,
        Gaussian::<T>::backward
    );
    keep!(
        SquashedGaussian::<T>::sample,
        SquashedGaussian::<T>::backward,
        Categorical::<T>::new,
        Categorical::<T>::mask,
        Categorical::<T>::entropies
    );
    keep!(
        Moments::<T>::new,
        Moments::<T>::update,
        Moments::<T>::set,
        Normalizer::<T>::new,
        Normalizer::<T>::observe
    );
    keep!(
        Replay::<T>::resume,
        Replay::<T>::push,
        Replay::<T>::get,
        Batch::<T>::new,
        SumTree::<T>::new,
        SumTree::<T>::set,
        SumTree::<T>::find
    );
    keep!(
        PrioritizedReplay::<T>::resume,
        PrioritizedReplay::<T>::push,
        PrioritizedReplay::<T>::reprioritize
    );
    keep!(CompactReplay::<T>::resume, CompactReplay::<T>::push);
    keep_as!(CompactReplay::<T>::sample => (_, _, &mut Rng));
    keep_as!(Mlp::initialize::<T> => (_, _, &mut Rng), Replay::<T>::sample => (_, _, &mut Rng), PrioritizedReplay::<T>::sample => (_, _, &mut Rng));
}

fn learners<T: Real>() {
    keep!(
        Policy::<T>::act,
        Policy::<T>::act_with_state,
        Policy::<T>::with_rescale,
        Scaling::<T>::fixed,
        Sac::<T>::set_temperature,
        Model::<T>::weights,
        Policy::<T, Continuous<T>>::with_mean_limit,
        Policy::<T, Continuous<T>>::act,
        Policy::<T, Discrete>::act,
        Model::<T>::set_weights,
        Bounds::<T>::new,
        Rollout::<T>::new,
        Rollout::<T>::cut,
        Ppo::<T>::store
    );
    keep!(
        Sac::<T>::act,
        Td3::<T>::act,
        Dqn::<T>::act,
        Ppo::<T, Continuous<T>>::act,
        Ppo::<T, Discrete>::act
    );
    keep_as!(Policy::<T>::new => (Network<'static>, _, _, _));
    keep_as!(Bounds::<T>::sample => (_, _, &mut Rng), Td3::<T>::store => (_, &mut Replay<'static, T>, _));
    keep_as!(Sac::<T>::new => (_, _, _, _, &mut Rng), Sac::<T>::explore => (_, _, _, &mut Rng), Sac::<T>::store => (_, &mut Replay<'static, T>, _));
    keep_as!(Td3::<T>::new => (_, _, _, _, &mut Rng), Td3::<T>::explore => (_, _, _, &mut Rng));
    keep_as!(Dqn::<T>::new => (_, _, _, &mut Rng), Dqn::<T>::explore => (_, _, _, &mut Rng), Dqn::<T>::store => (_, &mut Replay<'static, T>, _));
    keep_as!(Sac::<T>::update => (_, &mut Replay<'static, T>, &mut Rng), Td3::<T>::update => (_, &mut Replay<'static, T>, &mut Rng));
    keep_as!(Dqn::<T>::update => (_, &mut PrioritizedReplay<'static, T>, &mut Rng), Ppo::<T>::update => (_, _, &mut Rng));
    keep_as!(Ppo::<T>::continuous => (_, _, _, _, &mut Rng), Ppo::<T>::explore => (_, _, _, _, &mut Rng));
    keep_as!(Ppo::<T, Discrete>::discrete => (_, _, _, &mut Rng), Ppo::<T, Discrete>::explore => (_, _, _, &mut Rng));
    keep!(Actor::<T>::act, Actor::<T>::record, Actor::<T>::replace_action);
    keep_as!(Actor::<T>::explore => (_, _, _, &mut Rng), Link::<T, 4>::split => (_, _, Sac<'static, T>, Replay<'static, T>));
    keep_as!(Trainer::<T, Sac<T>, Replay<T>>::work => (_, &mut Rng, _), Trainer::<T, Ppo<T>, Rollout<T>>::work => (_, &mut Rng, _));
    keep_as!(Td3::<T>::update_slice => (_, &mut Replay<'static, T>, &mut Rng, _), Dqn::<T>::update_slice => (_, &mut PrioritizedReplay<'static, T>, &mut Rng, _));
    keep!(
        Stream::<T>::learn,
        Stream::<T, Discrete>::learn,
        Stream::<T>::act,
        Stream::<T, Discrete>::act
    );
    keep_as!(Stream::<T>::continuous => (_, _, _, _, &mut Rng), Stream::<T>::explore => (_, _, _, &mut Rng));
    keep_as!(Stream::<T, Discrete>::discrete => (_, _, _, &mut Rng), Stream::<T, Discrete>::explore => (_, _, &mut Rng));
    keep!(
        Adapter::<T>::act,
        Adapter::<T>::replace_action,
        Adapter::<T>::cut,
        Adapter::<T>::policy,
        Adapter::<T>::restore_original
    );
    keep_as!(Adapter::<T>::new => (_, _, _, _, _, _, &mut Rng), Adapter::<T>::explore => (_, _, _, &mut Rng));
    keep_as!(Adapter::<T>::store => (_, &mut Replay<'static, T>, _), Adapter::<T>::update => (_, &mut Replay<'static, T>, &mut Rng));
    keep!(Model::<T>::load_actor::<policy_kernels::policy::Head<T>>);
    // The simulators use `libm`'s sine, which works in `f64`.
    #[cfg(not(feature = "only-f32"))]
    keep!(policy_kernels::envs::Pendulum::<T>::step, policy_kernels::envs::CartPole::<T>::step);
}

#[cfg_attr(feature = "only-f32", expect(dead_code))]
fn files<T: Real>() {
    keep!(File::parse, File::get, File::find, File::metadata, File::verify);
    keep!(Tensor::read::<T>, Tensor::with_shape, Record::<T>::new, Model::<T>::restore);
    keep_as!(File::for_each => (_, fn(Tensor<'static>) -> Result<(), Error>));
    keep!(Sequential::new, Sequential::ignoring_gaps, Sequential::network, Sequential::load::<T>);
    keep!(
        StateDict::<T>::memory_len_for,
        StateDict::<T>::open,
        StateDict::<T>::new,
        StateDict::<T>::actions,
        StateDict::<T>::bounds,
        StateDict::<T>::shape,
        StateDict::<T>::load,
        StateDict::<T>::policy,
        StateDict::<T>::discrete_policy
    );
    keep!(PolicyFile::<T>::open, PolicyFile::<T>::self_test, writers::<T>);
    keep!(store::<T, 1, 4, 4_096>, store::<T, 32, 32, 1_056>);
    // Quantising works in `f64`.
    keep!(Policy::<T>::quantize, Policy::<T>::quantize_memory_len);
}

fn integers(policy: &IntegerPolicy) {
    keep!(IntegerFile::open, IntegerFile::self_test, IntegerPolicy::act_with_state);
    let formats = policy.observation_formats().chain(policy.action_formats());
    black_box((formats.last(), policy.weight_bits().last()));
}

fn writers<T: Real>(
    model: &Model<T>,
    saved: &Sequential,
    records: &[Record<T>],
    mlp: Mlp,
    policy: &Policy<T>,
) {
    fn write<T: Real>(document: &(impl Document<T> + ?Sized)) {
        let _ = black_box(document.write_to(black_box(&mut [])));
        let _ = black_box(document.write(|piece| black_box((piece, Ok::<(), ()>(()))).1));
    }
    write(&model.checkpoint());
    write(&model.state_dict());
    write(&saved.with_parameters::<T>(black_box(&[])));
    write(&mlp.state_dict::<T>(black_box(&[]), black_box("")));
    write(records);
    let _ = policy.to_file(black_box(&mut [])).inspect(write);
}

fn store<T: Real, const READ: usize, const WRITE: usize, const ERASE: usize>(
    store: &mut Store<Flash<READ, WRITE, ERASE>>,
    model: &mut Model<T>,
    policy: &Policy<T>,
    bytes: &mut [u8],
) {
    keep!(Store::<Flash<READ, WRITE, ERASE>>::new);
    let _ = black_box((store.newest(), store.restore(model), store.save_bytes(bytes)));
    let _ = black_box((store.read(bytes), store.erase_ahead(&model.checkpoint())));
    let _ =
        black_box(store.start(&model.checkpoint()).map(|mut saving| black_box(&mut saving).step()));
    let _ = black_box(policy.to_file(black_box(&mut [])).map(|file| store.save(&file)));
}

/// A flash whose bytes and errors the compiler cannot foresee.
struct Flash<const READ: usize, const WRITE: usize, const ERASE: usize>;

impl<const R: usize, const W: usize, const E: usize> ErrorType for Flash<R, W, E> {
    type Error = NorFlashErrorKind;
}

impl<const R: usize, const W: usize, const E: usize> ReadNorFlash for Flash<R, W, E> {
    const READ_SIZE: usize = R;

    fn read(&mut self, offset: u32, out: &mut [u8]) -> Result<(), Self::Error> {
        black_box((offset, out, Ok(()))).2
    }

    fn capacity(&self) -> usize {
        black_box(0)
    }
}

impl<const R: usize, const W: usize, const E: usize> NorFlash for Flash<R, W, E> {
    const WRITE_SIZE: usize = W;
    const ERASE_SIZE: usize = E;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        black_box((from, to, Ok(()))).2
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        black_box((offset, bytes, Ok(()))).2
    }
}

/// Gives bits that the compiler cannot foresee.
struct Rng;

impl TryRng for Rng {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(black_box(0))
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(black_box(0))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        black_box(bytes);
        Ok(())
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // `.ci/targets` also links with this, and expects that to fail.
    #[cfg(feature = "plant-a-panic")]
    keep!(<[u8]>::split_at);

    keep!(integers);
    keep!(slice_kernels::<f32>, transport::<f32>, networks_and_replay::<f32>, learners::<f32>);
    #[cfg(not(feature = "only-f32"))]
    keep!(slice_kernels::<f64>, transport::<f64>, networks_and_replay::<f64>, learners::<f64>);
    // A file may hold F64 tensors, so even an `f32` reader converts from `f64`.
    #[cfg(not(feature = "only-f32"))]
    keep!(files::<f32>, files::<f64>);
    loop {
        core::hint::spin_loop();
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn something_can_panic() -> !;
    }
    something_can_panic()
}
