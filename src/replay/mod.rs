//! Experience replay over memory that the caller owns, which may be external RAM.
//!
//! ```
//! use policy_kernels::replay::{Action, Batch, Experience, Replay, Shape, Transition};
//! # use rand_core::SeedableRng;
//! # let mut rng = rand_xoshiro::Xoshiro128PlusPlus::seed_from_u64(0);
//!
//! const SHAPE: Shape = Shape { transitions: 100, observations: 2, actions: 1 };
//! let mut memory = [0.0_f32; Replay::<f32>::memory_len(SHAPE)];
//! let mut replay = Replay::new(&mut memory, SHAPE)?;
//! replay.push(Transition {
//!     observation: &[0.0, 1.0],
//!     action: Action::Continuous(&[0.5]),
//!     reward: -1.0,
//!     next_observation: &[0.1, 0.9],
//!     terminated: false,
//!     truncated: true,
//! })?;
//!
//! let mut memory = [0.0; 64];
//! let mut batch = Batch::new(&mut memory, Shape { transitions: 2, ..SHAPE })?;
//! replay.sample(&mut batch, &mut rng)?;
//! assert_eq!(batch.rewards, [-1.0, -1.0]);
//! # Ok::<(), policy_kernels::Error>(())
//! ```

mod batch;
mod compact;
mod prioritized;
mod ring;
mod stamp;
mod stored;
mod sum_tree;

pub use batch::Batch;
pub use compact::CompactReplay;
pub use prioritized::{PrioritizedReplay, Priority};
use rand_core::Rng;
pub use ring::Replay;
pub use stored::Stored;
pub use sum_tree::SumTree;

use crate::error::{Domain, check_at_least, check_at_most, check_len};
use crate::{Error, Real};

/// The most transitions that a buffer holds: `f32` counts exactly up to here.
pub const MAX_TRANSITIONS: usize = 1 << 24;

/// The size of a buffer or of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// How many it holds, from 1 to [`MAX_TRANSITIONS`].
    pub transitions: usize,
    /// The number of values in an observation.
    pub observations: usize,
    /// The number of values in an action. A discrete action is one value.
    pub actions: usize,
}

impl Shape {
    pub(crate) fn check(self) -> Result<(), Error> {
        check_at_least("transitions", self.transitions, 1)?;
        check_at_most("transitions", self.transitions, MAX_TRANSITIONS)?;
        check_at_least("observations", self.observations, 1)?;
        check_at_least("actions", self.actions, 1)
    }
}

/// What the agent did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action<'a, T> {
    /// In the environment's own units.
    Continuous(&'a [T]),
    /// An index, below [`MAX_TRANSITIONS`]. A buffer keeps it as a number.
    Discrete(usize),
}

/// One step of an environment. Every number in it must be [moderate](crate::Domain::Moderate).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transition<'a, T> {
    /// What the agent saw before it acted.
    pub observation: &'a [T],
    /// What it did.
    pub action: Action<'a, T>,
    /// What it earned.
    pub reward: T,
    /// What it saw next. At the end of an episode, this is from before the reset.
    pub next_observation: &'a [T],
    /// The episode reached a final state, so no later reward counts.
    pub terminated: bool,
    /// The episode was cut short, as by a time limit, so later reward still counts.
    pub truncated: bool,
}

impl<T: Real> Transition<'_, T> {
    /// The observation, action, next observation and reward by name, if they suit a buffer of this shape.
    /// A discrete action goes to `index`, as a number.
    #[inline]
    fn checked_fields<'f>(
        &'f self,
        shape: Shape,
        index: &'f mut [T; 1],
    ) -> Result<[(&'static str, &'f [T]); 4], Error> {
        let action = match self.action {
            Action::Continuous(values) => values,
            Action::Discrete(chosen) => {
                check_at_most("action", chosen, MAX_TRANSITIONS - 1)?;
                *index = [T::from_count(chosen)];
                index
            }
        };
        let fields = [
            ("observation", self.observation),
            ("action", action),
            ("next_observation", self.next_observation),
            ("reward", core::slice::from_ref(&self.reward)),
        ];
        let lens = [shape.observations, shape.actions, shape.observations, 1];
        for ((argument, values), len) in fields.into_iter().zip(lens) {
            check_len(argument, values, len)?;
            Domain::Moderate.check_all(argument, values)?;
        }
        Ok(fields)
    }
}

/// A buffer that off-policy learners draw from.
pub trait Experience<T: Real> {
    /// Stores a transition. When the buffer is full, it replaces the oldest.
    fn push(&mut self, transition: Transition<'_, T>) -> Result<(), Error>;

    /// Fills `batch` with transitions drawn with replacement. An empty buffer is an error.
    fn sample(&self, batch: &mut Batch<'_, T>, rng: &mut impl Rng) -> Result<(), Error>;

    /// Reports the TD error of each transition in `batch`. It may overwrite `td_errors`. Others may
    /// have been pushed since the batch was drawn.
    fn reprioritize(&mut self, batch: &Batch<'_, T>, td_errors: &mut [T]) -> Result<(), Error> {
        let _ = (batch, td_errors);
        Ok(())
    }

    /// Whether the way of sampling is unbiased only under the Huber loss, as LAP is.
    fn needs_huber_loss(&self) -> bool {
        false
    }
}
