//! What an agent is made from, and how it is laid out in the caller's memory.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use policy_kernels::Error;
use policy_kernels::learn::{Adapter, Bounds, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{Hidden, Layer};
use policy_kernels_agent::{
    ADAPTER, Agent, BufferKind, DQN, Method, Original, PPO, PPO_DISCRETE, SAC, STREAM,
    STREAM_DISCRETE, Spec, TD3,
};

use super::pk_agent;
use crate::activation::{activation, pk_activation};
use crate::arena::{Arena, room, total};
use crate::pointers::{input, required, span, unsuitable};
use crate::policy::pk_policy;
use crate::status::{attempt, pk_error, pk_status};

/// An algorithm. A program links only those whose function it calls.
pub struct pk_method {
    _only_pointed_to: (),
}

fn method(method: &'static Method) -> *const pk_method {
    core::ptr::from_ref(method).cast()
}

/// Soft Actor-Critic, for continuous actions.
#[unsafe(no_mangle)]
pub extern "C" fn pk_sac() -> *const pk_method {
    method(&SAC)
}

/// TD3, for continuous actions.
#[unsafe(no_mangle)]
pub extern "C" fn pk_td3() -> *const pk_method {
    method(&TD3)
}

/// Double DQN, for discrete actions.
#[unsafe(no_mangle)]
pub extern "C" fn pk_dqn() -> *const pk_method {
    method(&DQN)
}

/// PPO, for continuous actions.
#[unsafe(no_mangle)]
pub extern "C" fn pk_ppo() -> *const pk_method {
    method(&PPO)
}

/// PPO, for discrete actions.
#[unsafe(no_mangle)]
pub extern "C" fn pk_ppo_discrete() -> *const pk_method {
    method(&PPO_DISCRETE)
}

/// The streaming actor-critic, for continuous actions. It needs `layer_norm`, and a batch of 1.
#[unsafe(no_mangle)]
pub extern "C" fn pk_stream() -> *const pk_method {
    method(&STREAM)
}

/// The streaming actor-critic, for discrete actions.
#[unsafe(no_mangle)]
pub extern "C" fn pk_stream_discrete() -> *const pk_method {
    method(&STREAM_DISCRETE)
}

/// Improves the config's `original` with a residual. With no widths, it has the usual networks.
#[unsafe(no_mangle)]
pub extern "C" fn pk_adapter() -> *const pk_method {
    method(&ADAPTER)
}

/// One of the constants from `PK_PLAIN` to `PK_LAP`.
pub type pk_buffer = u32;
/// A ring that is drawn from uniformly. For PPO it is a rollout, and the only kind.
pub const PK_PLAIN: pk_buffer = 0;
/// The same in about half of the memory, since it keeps each observation once.
pub const PK_COMPACT: pk_buffer = 1;
/// Prioritised replay, with importance weights.
pub const PK_PRIORITIZED: pk_buffer = 2;
/// Loss-adjusted prioritised replay.
pub const PK_LAP: pk_buffer = 3;

/// The most hidden layers in a network.
pub const PK_MAX_DEPTH: usize = 8;

/// The hidden layers of a network.
#[repr(C)]
pub struct pk_hidden {
    /// The width of each. The first 0 ends the list.
    pub widths: [usize; PK_MAX_DEPTH],
    /// Follows each.
    pub activation: pk_activation,
    /// How many of the first do not learn.
    pub frozen: usize,
    /// Whether a layer norm comes before each activation. It needs `POLICY_KERNELS_LAYER_NORM`.
    pub layer_norm: bool,
}

/// All that is fixed when an agent is made. Start it from zeros. Nothing in it need outlive `pk_agent_init`.
#[repr(C)]
pub struct pk_agent_config {
    /// Fixes the first weights and every later draw.
    pub seed: u64,
    /// Such as `pk_sac()`.
    pub method: *const pk_method,
    /// The values in an observation, as the actor sees it.
    pub observations: usize,
    /// The values after those in a recorded observation, which only the critics see.
    pub privileged: usize,
    /// The values in a continuous action, or the number of discrete actions.
    pub actions: usize,
    /// The least of each value of a continuous action. NULL for discrete actions.
    pub low: *const f32,
    /// The greatest of each.
    pub high: *const f32,
    /// The steps in a gradient step.
    pub batch: usize,
    /// The rows of a batch that are worked on together. Fewer take less memory. 0 means all.
    pub micro_batch: usize,
    /// The steps that the buffer holds. For PPO, that is the steps between updates.
    pub capacity: usize,
    /// How steps are kept and drawn.
    pub buffer: pk_buffer,
    /// The network that picks actions.
    pub actor: pk_hidden,
    /// Each network that estimates value. If it has no widths, it is like the actor.
    pub critic: pk_hidden,
    /// For `pk_adapter()`, the policy to improve. Its file must outlive the agent.
    pub original: *const pk_policy,
    /// How far each value of an action may stray from the original's, as a share of its range, up to 1.
    pub limit: f32,
}

/// The layers that a [`pk_hidden`] stands for.
struct Layers {
    all: [Layer; 2 * PK_MAX_DEPTH],
    len: usize,
    frozen: usize,
}

impl Layers {
    fn new(hidden: &pk_hidden) -> Result<Self, Error> {
        let (activation, per_width) =
            (activation(hidden.activation)?, 1 + usize::from(hidden.layer_norm));
        let widths = hidden.widths.iter().take_while(|&&width| width > 0);
        let mut all = [Layer::norm(activation); 2 * PK_MAX_DEPTH];
        let own = if hidden.layer_norm { Activation::Identity } else { activation };
        let mut len = 0;
        for (layer, &width) in all.iter_mut().step_by(per_width).zip(widths) {
            (*layer, len) = (Layer::dense(width, own), len + per_width);
        }
        Ok(Self { all, len, frozen: hidden.frozen.saturating_mul(per_width) })
    }

    fn hidden(&self) -> Hidden<'_> {
        Hidden::of(self.all.get(..self.len).unwrap_or_default()).freeze(self.frozen)
    }
}

/// Checks a config, and lends it as a [`Spec`] whose layers are on the stack.
unsafe fn with_spec(
    config: Option<&pk_agent_config>,
    call: &mut dyn FnMut(&Spec<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let config = required("config", config)?;
    let method: &Method = required("method", config.method.cast::<Method>().as_ref())?;
    let critic = if config.critic.widths[0] == 0 { &config.actor } else { &config.critic };
    let (actor, critic) = (Layers::new(&config.actor)?, Layers::new(critic)?);
    let mut shape = Shape::new(config.observations, config.actions, actor.hidden(), config.batch)
        .with_privileged(config.privileged);
    shape.critic = critic.hidden();
    let original =
        config.original.as_ref().map(|own| Original { policy: own.policy, limit: config.limit });
    if original.is_some() {
        let usual = Adapter::<f32>::shape(config.observations, config.actions);
        if config.actor.widths[0] == 0 {
            shape.actor = usual.actor;
        }
        if config.critic.widths[0] == 0 {
            shape.critic = usual.critic;
        }
    }
    if config.micro_batch > 0 {
        shape = shape.with_micro_batch(config.micro_batch);
    }
    let bounds = if method.is_discrete() && config.low.is_null() && config.high.is_null() {
        None
    } else {
        let low = input("low", config.low, config.actions)?;
        Some(Bounds::new(low, input("high", config.high, config.actions)?)?)
    };
    let buffer = match config.buffer {
        PK_PLAIN => BufferKind::Plain,
        PK_COMPACT => BufferKind::Compact,
        PK_PRIORITIZED => BufferKind::Prioritized,
        PK_LAP => BufferKind::Lap,
        _ => return Err(unsuitable("buffer", "expected a constant such as PK_PLAIN")),
    };
    call(&Spec {
        method,
        shape,
        bounds,
        buffer,
        capacity: config.capacity,
        seed: config.seed,
        original,
    })
}

/// The sizes alone, which borrow nothing.
fn without_layers(shape: &Shape<'_>) -> Shape<'static> {
    Shape::new(shape.observations, shape.actions, Hidden::of(&[]), shape.batch)
        .with_privileged(shape.privileged)
        .with_micro_batch(shape.micro_batch)
}

fn sizes(spec: &Spec<'_>) -> Result<[usize; 2], Error> {
    let [actor, critic] = [spec.shape.actor, spec.shape.critic].map(|hidden| {
        room::<Layer>(hidden.layers.len()).saturating_add(room::<usize>(hidden.widths.len()))
    });
    let bound = room::<f32>(spec.action_len());
    let learner = room::<f32>(spec.memory_len());
    let own = total(&[actor, critic, bound, bound, learner, room::<pk_agent>(1)])?;
    Ok([own, total(&[room::<f32>(spec.buffer_len())])?])
}

/// Gives the memory that `pk_agent_init` needs for the agent, and for its buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_size(
    size: *mut usize,
    buffer_size: *mut usize,
    config: Option<&pk_agent_config>,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        required("size", size.as_ref())?;
        required("buffer_size", buffer_size.as_ref())?;
        with_spec(config, &mut |spec| {
            let [own, buffer] = sizes(spec)?;
            size.write(own);
            buffer_size.write(buffer);
            Ok(())
        })
    })
}

/// Makes an agent with fresh weights, default settings and an empty buffer. `buffer` may be external RAM.
/// Both blocks may be overwritten even if this fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_init(
    agent: Option<&mut MaybeUninit<*mut pk_agent>>,
    memory: *mut c_void,
    memory_size: usize,
    buffer: *mut c_void,
    buffer_size: usize,
    config: Option<&pk_agent_config>,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let handle = required("agent", agent)?;
        with_spec(config, &mut |spec| {
            let [own, rows] = sizes(spec)?;
            let [low, high] = spec.bounds.map_or([&[][..]; 2], |b| [b.low(), b.high()]);
            let taken = [span(low), span(high)];
            let mut arena = Arena::new("memory", memory, memory_size, own, &taken)?;
            let taken = [span(low), span(high), arena.span()];
            let mut buffer = Arena::new("buffer", buffer, buffer_size, rows, &taken)?;

            let mut keep = |hidden: Hidden<'_>| {
                let (widths, layers) = (arena.copy(hidden.widths)?, arena.copy(hidden.layers)?);
                Ok::<_, Error>(Hidden {
                    widths,
                    layers,
                    activation: hidden.activation,
                    frozen: hidden.frozen,
                })
            };
            let (actor, critic) = (keep(spec.shape.actor)?, keep(spec.shape.critic)?);
            let shape = Shape { actor, critic, ..without_layers(&spec.shape) };
            let bounds = spec.bounds.map(|_| Bounds::new(arena.copy(low)?, arena.copy(high)?));
            let Spec { method, buffer: kind, capacity, seed, .. } = *spec;
            let policy = config.and_then(|config| config.original.as_ref()).map(|own| own.policy);
            let original = policy
                .zip(spec.original)
                .map(|(policy, Original { limit, .. })| Original { policy, limit });
            let spec = Spec {
                method,
                shape,
                bounds: bounds.transpose()?,
                buffer: kind,
                capacity,
                seed,
                original,
            };
            let (values, rows) =
                (arena.zeros(spec.memory_len())?, buffer.zeros(spec.buffer_len())?);
            handle.write(arena.place(pk_agent(Agent::new(values, rows, &spec)?))?);
            Ok(())
        })
    })
}
