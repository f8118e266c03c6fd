//! The loop: act or explore, record, update.

use core::mem::MaybeUninit;

use policy_kernels::Error;
use policy_kernels::replay::{Action, Transition};
use policy_kernels_agent::Losses;

use super::pk_agent;
use crate::pointers::{input, offer, required, step_arrays};
use crate::status::{attempt, pk_error, pk_status};

/// One step of an environment.
#[repr(C)]
pub struct pk_step {
    /// What the agent saw before it acted.
    pub observation: *const f32,
    /// What it saw next. At the end of an episode, this is from before the reset.
    pub next_observation: *const f32,
    /// The length of both, with any privileged values.
    pub observation_len: usize,
    /// What it did, in the environment's own units.
    pub action: *const f32,
    /// The length of that.
    pub action_len: usize,
    /// What it earned.
    pub reward: f32,
    /// The episode reached a final state, so no later reward counts.
    pub terminated: bool,
    /// The episode was cut short, as by a time limit.
    pub truncated: bool,
}

impl pk_step {
    pub(crate) unsafe fn transition(&self) -> Result<Transition<'_, f32>, Error> {
        let len = self.observation_len;
        Ok(Transition {
            observation: input("observation", self.observation, len)?,
            action: Action::Continuous(input("action", self.action, self.action_len)?),
            reward: self.reward,
            next_observation: input("next_observation", self.next_observation, len)?,
            terminated: self.terminated,
            truncated: self.truncated,
        })
    }
}

/// What an update measured. What a learner does not have is NaN.
#[repr(C)]
pub struct pk_losses {
    /// The loss of the critics, or of DQN's values.
    pub critic: f32,
    /// The actor's loss, if the actor moved.
    pub actor: f32,
    /// The policy's entropy, in SAC and PPO.
    pub entropy: f32,
    /// SAC's α.
    pub temperature: f32,
    /// PPO's estimate of the KL divergence from the policy that acted.
    pub divergence: f32,
    /// DQN's gradient norm, before clipping.
    pub gradient_norm: f32,
}

impl From<Losses> for pk_losses {
    fn from(losses: Losses) -> Self {
        let Losses { critic, actor, entropy, temperature, divergence, gradient_norm } = losses;
        let [actor, entropy, temperature, divergence, gradient_norm] =
            [actor, entropy, temperature, divergence, gradient_norm]
                .map(|loss| loss.unwrap_or(f32::NAN));
        Self { critic, actor, entropy, temperature, divergence, gradient_norm }
    }
}

/// What an agent has done and seen.
#[repr(C)]
#[derive(Default)]
pub struct pk_agent_counts {
    /// The steps that were ever recorded.
    pub steps: u64,
    /// The steps in the buffer.
    pub stored: u64,
    /// The updates that were finished.
    pub updates: u64,
    /// The observations with a wild value, which are not learned from.
    pub wild_observations: u64,
    /// The wild rewards.
    pub wild_rewards: u64,
}

/// Writes the action to take when not exploring.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_act(
    agent: Option<&mut pk_agent>,
    action: *mut f32,
    action_len: usize,
    observation: *const f32,
    observation_len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (action, observation) =
            step_arrays((action, action_len), (observation, observation_len))?;
        required("agent", agent)?.0.act(action, observation)
    })
}

/// Writes an action to learn from.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_explore(
    agent: Option<&mut pk_agent>,
    action: *mut f32,
    action_len: usize,
    observation: *const f32,
    observation_len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (action, observation) =
            step_arrays((action, action_len), (observation, observation_len))?;
        required("agent", agent)?.0.explore(action, observation)
    })
}

/// Keeps a step, which a streaming learner learns from at once. It, PPO and an adapter use the observation
/// and the action of the last `pk_agent_explore` instead of these.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_record(
    agent: Option<&mut pk_agent>,
    step: Option<&pk_step>,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || required("agent", agent)?.0.record(required("step", step)?.transition()?))
}

/// Says that the environment was reset in mid-episode.
#[unsafe(no_mangle)]
pub extern "C" fn pk_agent_cut(agent: Option<&mut pk_agent>) {
    if let Some(agent) = agent {
        agent.0.cut();
    }
}

/// Whether it is time to update: PPO's rollout is full, or `learning_starts` steps were recorded.
#[unsafe(no_mangle)]
pub extern "C" fn pk_agent_is_ready(agent: Option<&pk_agent>) -> bool {
    agent.is_some_and(|agent| agent.0.is_ready())
}

/// Does one whole update. `losses` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_update(
    agent: Option<&mut pk_agent>,
    losses: Option<&mut MaybeUninit<pk_losses>>,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || required("agent", agent)?.0.update().map(|found| offer(losses, found.into())))
}

/// Does about `work` multiply-adds of an update, and tells whether that finished it. The result has the
/// bits of `pk_agent_update`'s. `losses` is written only then, and may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_update_slice(
    agent: Option<&mut pk_agent>,
    is_done: Option<&mut MaybeUninit<bool>>,
    losses: Option<&mut MaybeUninit<pk_losses>>,
    work: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let outcome = required("agent", agent)?.0.update_slice(work)?;
        offer_slice(is_done, losses, outcome);
        Ok(())
    })
}

pub(super) fn offer_slice(
    is_done: Option<&mut MaybeUninit<bool>>,
    losses: Option<&mut MaybeUninit<pk_losses>>,
    outcome: Option<Losses>,
) {
    offer(is_done, outcome.is_some());
    if let Some(found) = outcome {
        offer(losses, found.into());
    }
}

/// Whether an update has been begun in slices, and is not yet done. Save a checkpoint when none is.
#[unsafe(no_mangle)]
pub extern "C" fn pk_agent_is_updating(agent: Option<&pk_agent>) -> bool {
    agent.is_some_and(|agent| agent.0.model().is_updating())
}

/// Gives the agent's counts, or zeros for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn pk_agent_get_counts(agent: Option<&pk_agent>) -> pk_agent_counts {
    let Some(pk_agent(agent)) = agent else { return pk_agent_counts::default() };
    let glitches = agent.model().glitches();
    pk_agent_counts {
        steps: agent.steps(),
        stored: agent.stored() as u64,
        updates: agent.model().updates(),
        wild_observations: glitches.observations,
        wild_rewards: glitches.rewards,
    }
}
