//! What every off-policy learner does with replay: store a step, and draw a batch that is free of
//! glitches.

use rand_core::Rng;

use super::pieces::work;
use super::turn::Turn;
use super::{Model, Shape};
use crate::error::{Domain, check_len};
use crate::memory::{self, DebugUnwrap, Rows, area};
use crate::policy::Discrete;
use crate::replay::{self, Batch, Experience, Transition};
use crate::{Error, Real};

/// A batch as the networks see it: normalised, with continuous actions from −1 to 1.
pub(super) struct Drawn<'a, T> {
    pub(super) batch: Batch<'a, T>,
    pub(super) marks: Marks<T>,
}

/// What was found out in drawing a batch.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Marks<T> {
    /// If the batch has a wild reward, the size of the largest that is not.
    pub(super) reward_reach: Option<T>,
    /// Some rows were left out, and have a weight of 0.
    pub(super) has_gaps: bool,
    drawn_at: Option<u64>,
}

impl<T: Real> Model<'_, T> {
    pub(super) fn store(
        &mut self,
        replay: &mut impl Experience<T>,
        step: Transition<'_, T>,
    ) -> Result<(), Error> {
        match self.bounds {
            Some(bounds) => bounds.check_stored(step.action)?,
            None => Discrete::check_stored(step.action, self.parts[0].outputs())?,
        }
        let normalizer = self.normalizer_mut();
        normalizer.check_step(step.observation, step.reward)?;
        check_len("next_observation", step.next_observation, step.observation.len())?;
        normalizer.check_units(step.observation)?;
        // A wild step is stored too, since it may prove to be the start of a lasting change.
        replay.push(step)?;
        normalizer.take_in(step.observation, step.reward, step.terminated || step.truncated)?;
        normalizer.glance_at(step.next_observation);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn draw_batch<'b>(
        &mut self,
        turn: &mut Turn,
        memory: &'b mut [T],
        shape: &Shape<'_>,
        marks: &mut Marks<T>,
        replay: &impl Experience<T>,
        rng: &mut impl Rng,
    ) -> Result<Drawn<'b, T>, Error> {
        let shape = self.rows_of(shape, shape.batch);
        let mut batch = Batch::new(memory, shape)?;
        turn.nest(|turn| self.fill_batch(turn, (&mut batch, shape), marks, replay, rng))?;
        batch.drawn_at = marks.drawn_at;
        Ok(Drawn { batch, marks: *marks })
    }

    #[inline(never)]
    fn fill_batch(
        &mut self,
        turn: &mut Turn,
        (batch, shape): (&mut Batch<'_, T>, replay::Shape),
        marks: &mut Marks<T>,
        replay: &impl Experience<T>,
        rng: &mut impl Rng,
    ) -> Result<(), Error> {
        let values = area(2, batch.observations.len()).saturating_add(batch.actions.len());
        let drawing = area(shape.transitions, work::PRIORITY);
        if turn.is_due(drawing.saturating_add(area(values, work::COPY))) {
            replay.sample(batch, rng)?;
            marks.drawn_at = batch.drawn_at;
            let first = batch.observations.get(..shape.observations).debug_unwrap();
            let reward = batch.rewards.first().copied().debug_unwrap();
            self.normalizer_mut().watch_drawn(first, reward)?;
        }
        if turn.is_due(area(values, work::TANH)) {
            self.bounds.inspect(|bounds| bounds.shrink(batch.actions, rng));
            let is_clean = self.normalizer().are_harmless(batch.observations)
                && self.normalizer().are_harmless(batch.next_observations)
                && self.are_actions(batch.actions);
            marks.has_gaps = !is_clean && self.leave_out_glitches(batch, shape)?;
        }
        let normalizer = self.normalizer();
        let each = if normalizer.config.observations { work::NORMALIZE } else { 0 };
        for observations in [&mut *batch.observations, &mut *batch.next_observations] {
            if turn.is_due(area(observations.len(), each)) {
                normalizer.normalize_observations(observations)?;
            }
        }
        if turn.is_due(area(shape.transitions, work::NORMALIZE)) {
            marks.reward_reach = normalizer.normalize_doubted(batch.rewards)?;
        }
        Ok(())
    }

    /// Whether the update that is under way is one of every `interval`.
    pub(super) fn is_due(&self, interval: u32) -> bool {
        self.updates.wrapping_add(1).checked_rem(interval.into()) == Some(0)
    }

    /// `store` refuses a wrong action, but a buffer can be filled without it.
    fn are_actions(&self, actions: &[T]) -> bool {
        if self.bounds.is_some() {
            return actions.iter().fold(true, |all, action| all & (action.abs() <= T::TWO));
        }
        let count = T::from_count(self.parts[0].outputs());
        actions.iter().all(|&action| Domain::Index.contains(action) && action < count)
    }

    /// Gives each row with a wild observation or action a weight of 0, and returns whether there was
    /// one. The row must still pass through the networks, so it borrows a sound row's observation.
    #[cold]
    fn leave_out_glitches(
        &mut self,
        batch: &mut Batch<'_, T>,
        shape: replay::Shape,
    ) -> Result<bool, Error> {
        if !batch.actions.rows(shape.actions).any(|action| self.are_actions(action)) {
            let reason = "no action that was drawn is one of this learner's";
            return Err(Error::Unsuitable { argument: "action", reason });
        }
        let width = shape.observations;
        let observations = batch.observations.rows_mut(width);
        let rows = observations.zip(batch.next_observations.rows_mut(width));
        let rows = rows.zip(batch.actions.rows_mut(shape.actions)).zip(&mut *batch.weights);
        let (mut sound, mut has_gaps) = (None::<&[T]>, false);
        for ((((observation, next), action), weight), &terminated) in rows.zip(&*batch.terminated) {
            // Nothing is learned from a final state, which is often extreme, as a crash is.
            if terminated != T::ZERO {
                memory::copy(next, observation);
            }
            let normalizer = self.normalizer();
            if normalizer.are_harmless(observation)
                && normalizer.are_harmless(next)
                && self.are_actions(action)
            {
                sound = Some(observation);
                continue;
            }
            for row in [observation, next] {
                match sound {
                    Some(sound) => memory::copy(row, sound),
                    None => row.fill(T::ZERO),
                }
            }
            action.fill(T::ZERO);
            (*weight, has_gaps) = (T::ZERO, true);
            self.normalizer_mut().guard.count_left_out();
        }
        Ok(has_gaps)
    }
}
