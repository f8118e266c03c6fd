//! What a trainer needs of a learner.

use rand_core::Rng;

use crate::error::check_len;
use crate::learners::adapter::Episode;
use crate::learners::{
    Briefing, Dqn, DqnLosses, Model, Outcome, Pilot, Ppo, PpoLosses, Rollout, Sac, SacLosses, Td3,
    Td3Losses,
};
use crate::replay::{Action, Experience, Transition};
use crate::{Error, Real};

/// A step as an [`Actor`](super::Actor) recorded it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Recorded<'a, T> {
    /// A discrete action is one number. PPO's action is as it was drawn, before it was clipped.
    pub transition: Transition<'a, T>,
    /// For PPO, the action's log-probability under the policy that drew it.
    pub log_prob: T,
    /// It does not follow from the step before.
    pub follows_gap: bool,
    pub(crate) episode: Episode<T>,
}

/// A learner that a [`Trainer`](super::Trainer) can drive, with this kind of buffer. All of this crate's
/// are. A type of your own that wraps one can pass each method on.
pub trait Learner<'a, T: Real, Buffer> {
    /// What an update measures.
    type Losses;

    /// The weights, optimizer state and normaliser.
    fn model(&self) -> &Model<'a, T>;

    /// The deviation of the noise that TD3 explores with.
    fn exploration_noise(&self) -> T {
        T::ZERO
    }

    /// Gives up the half of an adapter that acts.
    fn lend_pilot(&mut self) -> Option<Pilot<'a, T>> {
        None
    }

    /// What an adapter now has to tell that half.
    fn briefing(&self) -> Option<Result<Briefing<'_, T>, Error>> {
        None
    }

    /// Whether `buffer` can take no step before an update, as a full rollout cannot.
    fn is_full(&self, _buffer: &Buffer) -> bool {
        false
    }

    /// Puts a step in `buffer`, and shows it to the normaliser.
    fn take_step(&mut self, buffer: &mut Buffer, step: Recorded<'_, T>) -> Result<(), Error>;

    /// Does a [slice](crate::learn#slices) of an update, and returns the losses once it is done.
    fn update_slice(
        &mut self,
        buffer: &mut Buffer,
        rng: &mut impl Rng,
        work: usize,
    ) -> Result<Option<Self::Losses>, Error>;
}

/// The methods that every learner has under the same name.
macro_rules! pass_on {
    ($losses:ident, $buffer:ty) => {
        type Losses = $losses<T>;

        fn model(&self) -> &Model<'a, T> {
            self.model()
        }

        fn update_slice(
            &mut self,
            buffer: &mut $buffer,
            rng: &mut impl Rng,
            work: usize,
        ) -> Result<Option<Self::Losses>, Error> {
            self.update_slice(buffer, rng, work)
        }
    };
}

macro_rules! off_policy {
    ($learner:ident, $losses:ident $(, $noise:ident)?) => {
        impl<'a, T: Real, R: Experience<T>> Learner<'a, T, R> for $learner<'a, T> {
            pass_on!($losses, R);

            $(fn exploration_noise(&self) -> T {
                self.config.$noise
            })?

            /// A transition stands alone, so only the normaliser's running return could cross a gap.
            fn take_step(&mut self, replay: &mut R, step: Recorded<'_, T>) -> Result<(), Error> {
                if step.follows_gap {
                    self.model_mut().normalizer_mut().end_episode();
                }
                self.store(replay, step.transition)
            }
        }
    };
}

off_policy!(Sac, SacLosses);
off_policy!(Td3, Td3Losses, exploration_noise);
off_policy!(Dqn, DqnLosses);

impl<'a, 'r, T: Real, Actions: Copy> Learner<'a, T, Rollout<'r, T>> for Ppo<'a, T, Actions> {
    pass_on!(PpoLosses, Rollout<'r, T>);

    fn is_full(&self, rollout: &Rollout<'r, T>) -> bool {
        rollout.is_full()
    }

    fn take_step(
        &mut self,
        rollout: &mut Rollout<'r, T>,
        step: Recorded<'_, T>,
    ) -> Result<(), Error> {
        let Transition { observation, action, reward, next_observation, terminated, truncated } =
            step.transition;
        let space = self.check_step(rollout, observation)?;
        let action = if let Action::Continuous(values) = action { values } else { &[] };
        check_len("action", action, space.rows.actions)?;
        if step.follows_gap {
            rollout.cut();
        }
        rollout.begin_step(space, observation, action, step.log_prob);
        self.store(rollout, Outcome { reward, next_observation, terminated, truncated })
    }
}
