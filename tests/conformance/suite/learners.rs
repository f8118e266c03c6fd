//! Whole updates against PyTorch. `fixtures/updates.py` recorded them, with the same settings.

use policy_kernels::learn::{
    Bounds, Dqn, DqnConfig, Model, Outcome, Ppo, PpoConfig, PpoLosses, Rollout, Sac, SacConfig,
    Shape, Td3, Td3Config,
};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{AdamConfig, Hidden};
use policy_kernels::replay::{
    self, Action, Batch, Experience, PrioritizedReplay, Priority, Replay, Transition,
};

use super::answers::{DQN, PPO, PPO_DISCRETE, SAC, TD3};
use super::{
    Arena, Draws, Fault, Number, Verdict, expect, expect_close, expect_within, take, take_copy,
};

pub(super) const SHAPE: Shape = Shape::new(3, 2, Hidden::new(&[6, 5], Activation::Relu), 9);
const TANH_SHAPE: Shape = Shape::new(3, 2, Hidden::new(&[6, 5], Activation::Tanh), 9);
const STORED: usize = 12;
const UPDATES: usize = 4;

/// Stored transitions, the weights before and after, and each update's losses.
pub struct Recording {
    pub observations: &'static [f64],
    pub actions: &'static [f64],
    pub rewards: &'static [f64],
    pub next_observations: &'static [f64],
    pub terminated: &'static [f64],
    pub truncated: &'static [f64],
    pub start: &'static [f64],
    pub losses: &'static [f64],
    pub weights: &'static [f64],
    pub targets: &'static [f64],
}

impl Recording {
    pub(super) fn for_each<T: Number>(
        &self,
        mut visit: impl FnMut(Transition<'_, T>) -> Verdict,
    ) -> Verdict {
        let width = self.actions.len() / STORED;
        (0..STORED).try_for_each(|row| {
            let row_of = |all: &[f64], width| {
                core::array::from_fn::<T, 3, _>(|i| {
                    T::from_f64(all.get(row * width + i).copied().unwrap_or(0.0))
                })
            };
            visit(Transition {
                observation: &row_of(self.observations, 3),
                action: Action::Continuous(&row_of(self.actions, width)[..width]),
                reward: T::from_f64(self.rewards[row]),
                next_observation: &row_of(self.next_observations, 3),
                terminated: self.terminated[row] == 1.0,
                truncated: self.truncated[row] == 1.0,
            })
        })
    }

    pub(super) fn replay<'a, T: Number>(&self, arena: &mut Arena<'a>) -> Verdict<Replay<'a, T>> {
        let shape = replay::Shape { actions: self.actions.len() / STORED, ..SHAPE.replay(STORED) };
        let mut replay = Replay::new(take(arena, Replay::<T>::memory_len(shape))?, shape)?;
        self.for_each(|transition| Ok(replay.push(transition)?))?;
        Ok(replay)
    }

    pub(super) fn start<T: Number>(
        &self,
        model: &mut Model<'_, T>,
        mut arena: Arena<'_>,
    ) -> Verdict {
        Ok(model.set_weights(take_copy(&mut arena, self.start)?)?)
    }

    /// Runs the updates, each of which gives its losses.
    pub(super) fn expect_losses<T: Number, const N: usize>(
        &self,
        updates: usize,
        mut update: impl FnMut() -> Verdict<[Option<T>; N]>,
    ) -> Verdict {
        let mut expected = self.losses;
        for _ in 0..updates {
            for loss in update()?.into_iter().flatten() {
                expect_within(
                    &[loss],
                    expected.split_off(..1).unwrap_or_default(),
                    10.0 * T::TOLERANCE,
                )?;
            }
        }
        expect(expected.is_empty())
    }

    pub(super) fn expect_end<T: Number>(&self, model: &Model<'_, T>, tolerance: f64) -> Verdict {
        expect_within(model.weights(), self.weights, tolerance)?;
        expect_within(model.targets(), self.targets, tolerance)
    }
}

/// A Cortex-M0's RAM cannot hold the larger learners in `f64`. Saying so at once spares its flash too.
fn check_room<T>() -> Verdict {
    let is_small = cfg!(all(target_arch = "arm", target_abi = "eabi"));
    if is_small && size_of::<T>() == 8 { Err(Fault::NeedsMemory) } else { Ok(()) }
}

pub(super) fn bounds<'a, T: Number>(arena: &mut Arena<'a>) -> Verdict<Bounds<'a, T>> {
    Ok(Bounds::new(take_copy(arena, &[-2.0, 0.0])?, take_copy(arena, &[2.0, 5.0])?)?)
}

pub(super) fn sac<T: Number>(mut arena: Arena<'_>) -> Verdict {
    check_room::<T>()?;
    let (of, mut draws) = (T::from_f64, Draws(1));
    let config = SacConfig {
        gamma: of(0.9),
        tau: of(0.1),
        optimizer: AdamConfig::new(of(0.01)),
        ..Default::default()
    };
    let mut sac = Sac::new(
        take(&mut arena, Sac::<T>::memory_len(&SHAPE))?,
        SHAPE,
        bounds(&mut arena)?,
        config,
        &mut Draws(0),
    )?;
    SAC.start(sac.model_mut(), arena)?;
    let mut replay = SAC.replay(&mut arena)?;
    SAC.expect_losses(UPDATES, || {
        let losses = sac.update(&mut replay, &mut draws)?;
        Ok([
            Some(losses.critic),
            losses.actor,
            Some(losses.temperature),
            Some(losses.alpha),
            Some(losses.entropy),
        ])
    })?;
    SAC.expect_end(sac.model(), 10.0 * T::TOLERANCE)
}

pub(super) fn td3<T: Number>(mut arena: Arena<'_>) -> Verdict {
    check_room::<T>()?;
    let (of, mut draws) = (T::from_f64, Draws(1));
    let noisy =
        Td3Config { target_noise: of(0.6), target_noise_clip: of(0.9), ..Default::default() };
    let config =
        Td3Config { gamma: of(0.9), tau: of(0.1), optimizer: AdamConfig::new(of(0.01)), ..noisy };
    let mut td3 = Td3::new(
        take(&mut arena, Td3::<T>::memory_len(&SHAPE))?,
        SHAPE,
        bounds(&mut arena)?,
        config,
        &mut Draws(0),
    )?;
    TD3.start(td3.model_mut(), arena)?;
    let mut replay = TD3.replay(&mut arena)?;
    TD3.expect_losses(UPDATES, || {
        Ok(td3.update(&mut replay, &mut draws).map(|losses| [Some(losses.critic), losses.actor])?)
    })?;
    TD3.expect_end(td3.model(), 10.0 * T::TOLERANCE)
}

pub(super) fn new_dqn<'a, T: Number>(arena: &mut Arena<'a>) -> Verdict<Dqn<'a, T>> {
    let of = T::from_f64;
    let config = DqnConfig {
        gamma: of(0.9),
        tau: of(0.1),
        optimizer: AdamConfig::new(of(0.1)),
        max_gradient_norm: of(0.5),
        ..Default::default()
    };
    Ok(Dqn::new(take(arena, Dqn::<T>::memory_len(&SHAPE))?, SHAPE, config, &mut Draws(0))?)
}

pub(super) fn dqn<T: Number>(mut arena: Arena<'_>) -> Verdict {
    let (mut dqn, mut draws) = (new_dqn::<T>(&mut arena)?, Draws(1));
    DQN.start(dqn.model_mut(), arena)?;
    let mut replay = DQN.replay(&mut arena)?;
    DQN.expect_losses(UPDATES, || Ok([Some(dqn.update(&mut replay, &mut draws)?.value)]))?;
    DQN.expect_end(dqn.model(), 10.0 * T::TOLERANCE)
}

pub(super) fn ppo<T: Number>(mut arena: Arena<'_>) -> Verdict {
    check_room::<T>()?;
    let (of, bounds, defaults) = (T::from_f64, bounds(&mut arena)?, PpoConfig::default());
    let optimizer = AdamConfig { learning_rate: of(0.05), ..defaults.optimizer };
    let config =
        PpoConfig { gamma: of(0.9), epochs: 3, entropy_weight: of(0.1), optimizer, ..defaults };
    let memory = take(&mut arena, Ppo::<T>::memory_len(&TANH_SHAPE))?;

    apart(&mut || {
        let learner = Ppo::continuous(memory, TANH_SHAPE, bounds, config, &mut Draws(0))?;
        check_ppo(&PPO, learner, SHAPE.replay(STORED), arena, |ppo, seen, rollout, draws| {
            Ok(ppo.explore(&mut [T::zero(); 2], seen, rollout, draws)?)
        })
    })?;
    apart(&mut || {
        let learner = Ppo::discrete(memory, TANH_SHAPE, config, &mut Draws(0))?;
        let shape = SHAPE.discrete_replay(STORED);
        check_ppo(&PPO_DISCRETE, learner, shape, arena, |ppo, seen, rollout, draws| {
            Ok(ppo.explore(seen, rollout, draws).map(drop)?)
        })
    })
}

/// Gives a check a stack frame of its own. A Cortex-M0 has no room for two learners in one.
#[inline(never)]
fn apart(check: &mut dyn FnMut() -> Verdict) -> Verdict {
    check()
}

fn check_ppo<'a, T: Number, A: Copy>(
    recording: &Recording,
    mut ppo: Ppo<'a, T, A>,
    shape: replay::Shape,
    mut arena: Arena<'_>,
    explore: impl Fn(&mut Ppo<'a, T, A>, &[T], &mut Rollout<'_, T>, &mut Draws) -> Verdict,
) -> Verdict {
    recording.start(ppo.model_mut(), arena)?;
    let (mut rollout, mut draws) =
        (Rollout::new(take(&mut arena, Rollout::<T>::memory_len(shape))?, shape)?, Draws(1));
    recording.for_each(
        |Transition { observation, reward, next_observation, terminated, truncated, .. }| {
            explore(&mut ppo, observation, &mut rollout, &mut draws)?;
            Ok(ppo
                .store(&mut rollout, Outcome { reward, next_observation, terminated, truncated })?)
        },
    )?;
    let PpoLosses { policy, value, entropy, divergence, .. } =
        ppo.update(&mut rollout, &mut draws)?;
    recording.expect_losses(1, || Ok([policy, value, entropy, divergence].map(Some)))?;
    recording.expect_end(ppo.model(), 10.0 * T::TOLERANCE)
}

pub(super) fn prioritized_replay<T: Number>(mut arena: Arena<'_>) -> Verdict {
    let (shape, of) = (SHAPE.replay(STORED + 2), T::from_f64);
    let priority = Priority::Proportional { alpha: of(0.5), beta: T::one(), epsilon: T::one() };
    let mut replay = PrioritizedReplay::new(
        take(&mut arena, PrioritizedReplay::<T>::memory_len(shape))?,
        shape,
        priority,
    )?;
    let mut batch =
        Batch::new(take(&mut arena, Batch::<T>::memory_len(SHAPE.replay(9)))?, SHAPE.replay(9))?;
    SAC.for_each(|transition| Ok(replay.push(transition)?))?;
    batch.slots.fill(of(10.0));
    replay.reprioritize(&batch, &mut [of(-99.0); 9])?;
    expect_close(&[replay.tree().total()], &[21.0])?;
    replay.sample(&mut batch, &mut Draws(1))?;
    expect(batch.slots.contains(&of(10.0)))?;
    batch.slots.iter().zip(&*batch.weights).try_for_each(|(&slot, &weight)| {
        expect_close(&[weight], &[if slot == of(10.0) { 0.1 } else { 1.0 }])
    })
}
