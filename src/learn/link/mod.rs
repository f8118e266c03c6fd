//! A learner as two handles: one that acts, and one that learns beside it.
//!
//! Memory changes hands whole, as `&mut` slices in single-producer queues. So neither side can see what
//! the other is writing, and nothing needs a lock or compare-and-swap.

mod actor;
mod learner;
mod snapshot;
mod step;
mod trainer;

use core::fmt;
use core::mem::ManuallyDrop;

pub use actor::Actor;
use heapless::spsc::Queue;
pub use learner::{Learner, Recorded};
use snapshot::Snapshot;
use step::{Step, Widths};
pub use trainer::{Pace, Trainer};

use super::{Algorithm, Shape, exploration};
use crate::error::require;
use crate::memory::{self, Rows, area};
use crate::{Error, Real};

/// The queues between an [`Actor`] and a [`Trainer`]. Up to `N − 1` steps can wait in it.
///
/// ```
/// use policy_kernels::envs::Pendulum;
/// use policy_kernels::learn::{Bounds, Link, Sac, Shape};
/// use policy_kernels::linalg::Activation;
/// use policy_kernels::nn::Hidden;
/// use policy_kernels::replay::Replay;
/// # use rand_core::SeedableRng;
/// # let mut rng = rand_xoshiro::Xoshiro128PlusPlus::seed_from_u64(0);
///
/// const SHAPE: Shape = Shape::new(3, 1, Hidden::new(&[16], Activation::Relu), 8);
/// let mut learner_memory = [0.0_f32; Sac::<f32>::memory_len(&SHAPE)];
/// let mut replay_memory = [0.0; Replay::<f32>::memory_len(SHAPE.replay(200))];
/// let mut link_memory = [0.0; Link::<f32, 32>::memory_len(&SHAPE)];
///
/// let bounds = Bounds::new(&[-2.0], &[2.0])?;
/// let sac = Sac::new(&mut learner_memory, SHAPE, bounds, Default::default(), &mut rng)?;
/// let replay = Replay::new(&mut replay_memory, SHAPE.replay(200))?;
/// let mut link = Link::<f32, 32>::new();
/// let (mut actor, mut trainer) = link.split(&mut link_memory, sac, replay)?;
///
/// let (mut pendulum, mut torque) = (Pendulum::default(), [0.0]);
/// for _ in 0..110 {
///     // In the interrupt:
///     actor.explore(&mut torque, &pendulum.observation(), &mut rng)?;
///     actor.record(pendulum.step(torque[0])?.outcome())?;
///     // Under it:
///     trainer.work(&mut rng, usize::MAX)?;
/// }
/// assert_eq!(trainer.learner().model().updates(), 10);
/// # Ok::<(), policy_kernels::Error>(())
/// ```
pub struct Link<'a, T, const N: usize> {
    /// They hold only borrows. With no destructor, a link may be borrowed for as long as they last.
    queues: ManuallyDrop<Queues<'a, T, N>>,
}

struct Queues<'a, T, const N: usize> {
    steps: Queue<Step<'a, T>, N>,
    free_rows: Queue<&'a mut [T], N>,
    /// Of the two snapshots, the actor has one. The other is in one of these.
    published: Queue<Snapshot<'a, T>, 2>,
    retired: Queue<Snapshot<'a, T>, 2>,
}

impl<'a, T: Real, const N: usize> Link<'a, T, N> {
    /// The memory that [`split`](Self::split) needs for SAC, TD3, DQN or PPO of this shape: the actor's
    /// network twice, and `N` steps.
    pub const fn memory_len(shape: &Shape<'_>) -> usize {
        // SAC's actor is the largest, with two outputs for each action.
        let actor = shape.actor(area(2, shape.actions));
        let widths = Widths { observation: shape.stored(), action: shape.actions };
        let snapshot = Snapshot::<T>::memory_len(&actor, 0);
        memory::sum(&[snapshot, snapshot, exploration::memory_len(&actor), area(N, widths.row())])
    }

    /// The memory that [`split`](Self::split) needs for an adapter of this shape.
    pub const fn adapter_memory_len(shape: &Shape<'_>) -> usize {
        let guests = area(2, shape.actor(shape.actions).parameter_len());
        Self::memory_len(shape).saturating_add(guests)
    }

    /// Empty queues, which as a `static` take no flash. `N` is at least 2.
    #[must_use]
    pub const fn new() -> Self {
        let queues = Queues {
            steps: Queue::new(),
            free_rows: Queue::new(),
            published: Queue::new(),
            retired: Queue::new(),
        };
        Self { queues: ManuallyDrop::new(queues) }
    }

    /// Divides a learner, with its replay buffer or rollout. The actor starts from its present policy.
    #[expect(clippy::type_complexity, reason = "an alias would hide the two handles")]
    pub fn split<'m: 'a, L: Learner<'m, T, Buffer>, Buffer>(
        &'a mut self,
        memory: &'a mut [T],
        mut learner: L,
        buffer: Buffer,
    ) -> Result<(Actor<'a, T>, Trainer<'a, T, L, Buffer>), Error> {
        let model = learner.model();
        let (network, widths) = (model.actor_network()?, Widths::of(model));
        let is_adapter = model.algorithm == Algorithm::Adapter;
        let extra = if is_adapter { network.parameter_len() } else { model.log_std_len() };
        let snapshot = Snapshot::<T>::memory_len(&network, extra);
        let lens = [snapshot, snapshot, exploration::memory_len(&network), area(N, widths.row())];
        let [first, second, scratch, rows] = memory::split("memory", memory, lens)?;
        let [mut current, spare] = [first, second].map(Snapshot::new);
        current.take(&learner)?;
        let pilot = learner.lend_pilot();
        require(pilot.is_some() == is_adapter, "learner", "this adapter has been split before")?;

        let Queues { steps, free_rows, published, retired } = &mut *self.queues;
        let (row, rows) = rows.split_at_mut_checked(widths.row()).unwrap_or_default();
        rows.rows_mut(widths.row()).for_each(|row| hand_over(free_rows.enqueue(row)));
        hand_over(retired.enqueue(spare));
        let ((to_trainer, steps), (freed, free_rows)) = (steps.split(), free_rows.split());
        let ((to_actor, published), (retiring, retired)) = (published.split(), retired.split());
        let ends = actor::Ends { steps: to_trainer, free_rows, published, retired: retiring };
        let actor = Actor::new(learner.model(), (current, pilot), [scratch, row], ends)?;
        let ends = trainer::Ends { steps, free_rows: freed, published: to_actor, retired };
        Ok((actor, Trainer::new(learner, buffer, ends)))
    }
}

impl<T: Real, const N: usize> Default for Link<'_, T, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, const N: usize> fmt::Debug for Link<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Link").finish_non_exhaustive()
    }
}

/// Each queue has room for all that can be in it at once, so this never fails.
#[inline]
fn hand_over<Item>(enqueued: Result<(), Item>) {
    debug_assert!(enqueued.is_ok());
}
