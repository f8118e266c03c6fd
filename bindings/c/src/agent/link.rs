//! An agent as two handles: one that acts in an interrupt, and one that learns under it.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use policy_kernels::Error;
use policy_kernels::learn::{Actor, Link, Outcome, Trainer};
use policy_kernels::rand_core::SeedableRng;
use policy_kernels_agent::{Agent, Random};

use super::learning::offer_slice;
use super::{pk_agent, pk_losses};
use crate::arena::{Arena, room, total};
use crate::pointers::{input, required, step_arrays};
use crate::status::{attempt, pk_error, pk_status};

/// The most steps that can wait between an actor and its trainer.
pub const PK_QUEUE_LEN: usize = 31;

type Queues = Link<'static, f32, { PK_QUEUE_LEN + 1 }>;

/// The half of an agent that acts, in an interrupt or on another core. None of its functions waits for
/// the trainer, and each acts on the newest policy that was published whole.
pub struct pk_actor {
    actor: Actor<'static, f32>,
    rng: Random,
}

/// The half of an agent that stores the actor's steps, learns, and publishes.
pub struct pk_trainer(Trainer<'static, f32, &'static mut Agent<'static>, ()>);

fn values_len(agent: &Agent<'_>) -> usize {
    let shape = agent.spec().learner_shape();
    if agent.adapter().is_ok() {
        Queues::adapter_memory_len(&shape)
    } else {
        Queues::memory_len(&shape)
    }
}

fn memory_size(agent: &Agent<'_>) -> Result<usize, Error> {
    let values = room::<f32>(values_len(agent));
    total(&[values, room::<Queues>(1), room::<pk_actor>(1), room::<pk_trainer>(1)])
}

/// Gives the memory that `pk_agent_split` needs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_split_size(
    agent: Option<&pk_agent>,
    size: Option<&mut MaybeUninit<usize>>,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        required("size", size)?.write(memory_size(&required("agent", agent)?.0)?);
        Ok(())
    })
}

/// Divides an agent into two handles, which may run at the same time. From now on, reach the agent only
/// through `pk_trainer_agent`. Its `learning_starts` and `epsilon` are read here, once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_split(
    agent: *mut pk_agent,
    actor: Option<&mut MaybeUninit<*mut pk_actor>>,
    trainer: Option<&mut MaybeUninit<*mut pk_trainer>>,
    memory: *mut c_void,
    memory_size: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let agent = &mut required("agent", agent.as_mut())?.0;
        let handles = (required("actor", actor)?, required("trainer", trainer)?);
        let mut arena = Arena::new("memory", memory, memory_size, self::memory_size(agent)?, &[])?;
        let values = arena.zeros(values_len(agent))?;
        let (epsilon, first_steps) = (agent.get("epsilon"), agent.get("learning_starts"));
        let rng = Random::from_rng(agent.rng());
        let (mut actor, mut trainer) = arena.place(Queues::new())?.split(values, agent, ())?;
        // A learner that lacks one of these settings has no use for it.
        actor.epsilon = epsilon.unwrap_or(0.0);
        trainer.pace.first_steps = first_steps.unwrap_or(0.0) as u32;
        handles.0.write(arena.place(pk_actor { actor, rng })?);
        handles.1.write(arena.place(pk_trainer(trainer))?);
        Ok(())
    })
}

/// Writes the action to take when not exploring. Nothing is learned from that step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_actor_act(
    actor: Option<&mut pk_actor>,
    action: *mut f32,
    action_len: usize,
    observation: *const f32,
    observation_len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (action, observation) =
            step_arrays((action, action_len), (observation, observation_len))?;
        required("actor", actor)?.actor.act(action, observation)
    })
}

/// Writes an action to learn from, and begins a step for `pk_actor_record`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_actor_explore(
    actor: Option<&mut pk_actor>,
    action: *mut f32,
    action_len: usize,
    observation: *const f32,
    observation_len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (action, observation) =
            step_arrays((action, action_len), (observation, observation_len))?;
        let pk_actor { actor, rng } = required("actor", actor)?;
        actor.explore(action, observation, rng)
    })
}

/// Tells the action that the machine really took, as after a safety limit. PPO refuses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_actor_replace_action(
    actor: Option<&mut pk_actor>,
    action: *const f32,
    action_len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        required("actor", actor)?.actor.replace_action(input("action", action, action_len)?)
    })
}

/// Finishes the step that `pk_actor_explore` began, and sends it to the trainer. If the queue is full,
/// the step is dropped and counted, which is no failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_actor_record(
    actor: Option<&mut pk_actor>,
    reward: f32,
    next_observation: *const f32,
    observation_len: usize,
    terminated: bool,
    truncated: bool,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let next_observation = input("next_observation", next_observation, observation_len)?;
        let outcome = Outcome { reward, next_observation, terminated, truncated };
        required("actor", actor)?.actor.record(outcome)
    })
}

/// Says that the next step does not follow from the last, as when you reset in mid-episode.
#[unsafe(no_mangle)]
pub extern "C" fn pk_actor_cut(actor: Option<&mut pk_actor>) {
    if let Some(actor) = actor {
        actor.actor.cut();
    }
}

/// Sets how often DQN explores with a random action. Exploring refuses a chance outside 0 to 1.
#[unsafe(no_mangle)]
pub extern "C" fn pk_actor_set_epsilon(actor: Option<&mut pk_actor>, epsilon: f32) {
    if let Some(actor) = actor {
        actor.actor.epsilon = epsilon;
    }
}

/// Gives the number of steps that found the queue full.
#[unsafe(no_mangle)]
pub extern "C" fn pk_actor_dropped(actor: Option<&pk_actor>) -> u32 {
    actor.map_or(0, |actor| actor.actor.dropped())
}

/// Gives the number of updates that the policy that last acted had taken.
#[unsafe(no_mangle)]
pub extern "C" fn pk_actor_updates(actor: Option<&pk_actor>) -> u64 {
    actor.map_or(0, |actor| actor.actor.updates())
}

/// Does about `work` multiply-adds: it publishes the last update, stores waiting steps, and does a slice
/// of an update if one is due. `is_done` tells whether one ended, and then `losses` is written. Both may be
/// NULL. After a failure, the step or update that was refused is gone, and the next call goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_trainer_work(
    trainer: Option<&mut pk_trainer>,
    is_done: Option<&mut MaybeUninit<bool>>,
    losses: Option<&mut MaybeUninit<pk_losses>>,
    work: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        // An agent draws from its own generator.
        let outcome =
            required("trainer", trainer)?.0.work(&mut Random::from_seed([1; 16]), work)?;
        offer_slice(is_done, losses, outcome);
        Ok(())
    })
}

/// Whether the trainer has nothing to do until the actor next runs, so that the core may sleep.
#[unsafe(no_mangle)]
pub extern "C" fn pk_trainer_is_idle(trainer: Option<&pk_trainer>) -> bool {
    trainer.is_none_or(|trainer| trainer.0.is_idle())
}

/// Sets the most updates for each step, which is 1 at first. At 0, none begins. PPO has no such pace.
#[unsafe(no_mangle)]
pub extern "C" fn pk_trainer_set_pace(trainer: Option<&mut pk_trainer>, updates_per_step: u32) {
    if let Some(trainer) = trainer {
        trainer.0.pace.updates_per_step = updates_per_step;
    }
}

/// Gives the agent, to save it, restore it or change its settings, until the trainer's next call. That call
/// publishes any change.
#[unsafe(no_mangle)]
pub extern "C" fn pk_trainer_agent(trainer: Option<&mut pk_trainer>) -> *mut pk_agent {
    let Some(trainer) = trainer else { return core::ptr::null_mut() };
    core::ptr::from_mut::<Agent<'_>>(trainer.0.learner_mut()).cast()
}
