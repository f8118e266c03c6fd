//! The ring buffer.

use rand_core::Rng;

use super::batch::Drawn;
use super::stamp::Stamp;
use super::{Action, Batch, Experience, Shape, Transition};
use crate::error::{Domain, require};
use crate::memory::{self, DebugUnwrap, Rows, area};
use crate::{Error, Real, random};

/// A ring buffer of transitions, sampled uniformly. Its methods to store and draw are those of
/// [`Experience`].
#[derive(Debug)]
pub struct Replay<'a, T> {
    /// A row for each transition: observation, action, next observation, reward, stamp.
    rows: &'a mut [T],
    shape: Shape,
    stamp: Stamp,
    pushed: u64,
}

impl<'a, T: Real> Replay<'a, T> {
    /// The memory needed for a buffer of this shape.
    pub const fn memory_len(shape: Shape) -> usize {
        area(shape.transitions, memory::sum(&field_lens(shape)))
    }

    /// An empty buffer.
    pub fn new(memory: &'a mut [T], shape: Shape) -> Result<Self, Error> {
        Self::resume(memory, shape, 0)
    }

    /// The buffer that was in `memory` when it had been [`pushed`](Self::pushed) this often, as after
    /// a restart. Memory that a buffer of this shape did not fill so far is refused.
    pub fn resume(memory: &'a mut [T], shape: Shape, pushed: u64) -> Result<Self, Error> {
        Self::open(memory, shape, pushed, Stamp::new(shape)).map(Self::stamped)
    }

    /// Checks the memory, and writes nothing.
    pub(super) fn open(
        memory: &'a mut [T],
        shape: Shape,
        pushed: u64,
        stamp: Stamp,
    ) -> Result<Self, Error> {
        shape.check()?;
        let rows = memory::first("memory", memory, Self::memory_len(shape))?;
        let replay = Self { rows, shape, stamp, pushed };
        let width = memory::sum(&field_lens(shape));
        let used = replay.rows.get(..replay.len() * width).debug_unwrap();
        Domain::Moderate.check_all("memory", used)?;
        let bears =
            |stamp: Stamp| used.rows(width).flat_map(<[T]>::last).all(|&end| stamp.accepts(end));
        // Rows from before there were stamps can be told from blank memory only by their numbers.
        let is_blank = |row: &&[T]| row.iter().all(|&value| value == T::ZERO);
        let is_written = || used.rows(width).filter(is_blank).count() <= replay.len() / 100;
        require(
            bears(stamp) || (bears(Stamp::NONE) && is_written()),
            "memory",
            "it does not hold that many steps of a buffer of this shape and kind; start a new one",
        )?;
        Ok(replay)
    }

    /// Makes every row its own.
    pub(super) fn stamped(self) -> Self {
        let (len, width) = (self.len(), memory::sum(&field_lens(self.shape)));
        for end in self.rows.rows_mut(width).take(len).flat_map(<[T]>::last_mut) {
            *end = self.stamp.with_flags(Stamp::flags(*end));
        }
        self
    }

    /// The number of transitions that it holds.
    pub fn len(&self) -> usize {
        self.pushed.min(self.shape.transitions as u64) as usize
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.pushed == 0
    }

    /// The number of transitions that were ever stored.
    pub fn pushed(&self) -> u64 {
        self.pushed
    }

    /// The shape that it was made with.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The transition in a slot below [`len`](Self::len). A discrete action comes back as a number.
    #[inline]
    pub fn get(&self, slot: usize) -> Option<Transition<'_, T>> {
        let lens = field_lens(self.shape);
        let mut row =
            self.rows.get(area(slot, memory::sum(&lens))..).filter(|_| slot < self.len())?;
        let observation = row.split_off(..lens[0])?;
        let action = Action::Continuous(row.split_off(..lens[1])?);
        let next_observation = row.split_off(..lens[2])?;
        let &[reward, stamp] = row.first_chunk()?;
        let [terminated, truncated] = Stamp::flags(stamp);
        Some(Transition { observation, action, reward, next_observation, terminated, truncated })
    }

    /// The slot that the next transition goes to.
    pub(super) fn next_slot(&self) -> usize {
        self.pushed.checked_rem(self.shape.transitions as u64).debug_unwrap() as usize
    }

    /// Fills each row of `batch` from the slot that `draw` names, with a weight of 1.
    pub(super) fn gather(
        &self,
        batch: &mut Batch<'_, T>,
        mut draw: impl FnMut() -> usize,
    ) -> Result<(), Error> {
        let width = memory::sum(&field_lens(self.shape));
        batch.fill(self.shape, self.len(), |fields| {
            let slot = draw();
            debug_assert!(slot < self.len());
            let mut row = self.rows.get(slot * width..).debug_unwrap();
            for field in fields {
                memory::copy(field, row.split_off(..field.len()).debug_unwrap());
            }
            let [reward, stamp] = row.first_chunk().copied().debug_unwrap();
            Drawn { slot, reward, flags: Stamp::flags(stamp) }
        })
    }
}

impl<T: Real> Experience<T> for Replay<'_, T> {
    fn push(&mut self, step: Transition<'_, T>) -> Result<(), Error> {
        let mut index = [T::ZERO];
        let [observation, action, next, _] = step.checked_fields(self.shape, &mut index)?;
        let stamp = self.stamp.with_flags([step.terminated, step.truncated]);
        let (fields, lens) =
            ([observation.1, action.1, next.1, &[step.reward, stamp]], field_lens(self.shape));
        let start = self.next_slot() * memory::sum(&lens);
        let row = memory::split("memory", self.rows.get_mut(start..).debug_unwrap(), lens)?;
        row.into_iter().zip(fields).for_each(|(field, values)| memory::copy(field, values));
        self.pushed = self.pushed.saturating_add(1);
        Ok(())
    }

    fn sample(&self, batch: &mut Batch<'_, T>, rng: &mut impl Rng) -> Result<(), Error> {
        self.gather(batch, || random::index(self.len(), rng))
    }
}

const fn field_lens(shape: Shape) -> [usize; 4] {
    [shape.observations, shape.actions, shape.observations, 2]
}
