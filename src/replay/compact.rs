//! A ring buffer that keeps each observation once.

use core::marker::PhantomData;

use rand_core::Rng;

use super::batch::Drawn;
use super::stamp::Stamp;
use super::{Action, Batch, Experience, MAX_TRANSITIONS, Shape, Stored, Transition};
use crate::error::{Domain, check_at_most, require};
use crate::memory::{self, DebugUnwrap, area, rolled};
use crate::{Error, Real, random};

/// The bits of a row's mark, which is 0 if the row holds only an observation.
const MARK_BITS: u32 = 3;
const HAS_STEP: usize = 4;
const TERMINATED: usize = 1;
const TRUNCATED: usize = 2;

/// A ring buffer in about half of [`Replay`](super::Replay)'s memory, sampled uniformly. In `half::f16`
/// it takes half of that again.
///
/// A row has an observation, an action and a reward, and the row after it has the next observation. A
/// step shares that row only if its own observation has the same bits. So an episode's end or a gap
/// never joins two unrelated steps, but each takes the room of one.
///
/// ```
/// use policy_kernels::replay::{Action, CompactReplay, Experience, Shape, Transition};
///
/// const SHAPE: Shape = Shape { transitions: 100, observations: 1, actions: 1 };
/// let mut memory = [0.0_f32; CompactReplay::<f32>::memory_len(SHAPE)];
/// let mut replay = CompactReplay::new(&mut memory, SHAPE)?;
/// for [observation, next] in [[0.0_f32, 1.0], [1.0, 2.0], [7.0, 8.0]] {
///     replay.push(Transition {
///         observation: &[observation],
///         action: Action::Discrete(0),
///         reward: 0.0,
///         next_observation: &[next],
///         terminated: false,
///         truncated: false,
///     })?;
/// }
/// assert_eq!((replay.len(), replay.rows_written()), (3, 5));
/// # Ok::<(), policy_kernels::Error>(())
/// ```
#[derive(Debug)]
pub struct CompactReplay<'a, T, S = T> {
    rows: &'a mut [S],
    /// The marks of several rows in each, as a whole number.
    marks: &'a mut [S],
    shape: Shape,
    written: u64,
    len: usize,
    computes_in: PhantomData<T>,
}

memory::layout! {
    packed struct Memory { stamp, marks, rows }
}

impl<'a, T: Real, S: Stored<T>> CompactReplay<'a, T, S> {
    const MARKS_TOGETHER: usize = (S::EXACT_BITS / MARK_BITS) as usize;

    /// The values of `S` that a buffer of this shape needs.
    pub const fn memory_len(shape: Shape) -> usize {
        Self::lens(shape).len()
    }

    /// An empty buffer.
    pub fn new(memory: &'a mut [S], shape: Shape) -> Result<Self, Error> {
        let Memory { stamp, marks, rows } = Self::carve(memory, shape)?;
        memory::copy(stamp, &Self::stamp(shape));
        marks.fill(S::round(T::ZERO));
        Ok(Self { rows, marks, shape, written: 0, len: 0, computes_in: PhantomData })
    }

    /// The buffer that was in `memory` when it had [written](Self::rows_written) so many rows, as after a
    /// restart. Memory that a buffer of this shape did not fill so far is refused.
    pub fn resume(memory: &'a mut [S], shape: Shape, written: u64) -> Result<Self, Error> {
        if written == 0 {
            return Self::new(memory, shape);
        }
        let Memory { stamp, marks, rows } = Self::carve(memory, shape)?;
        let mut replay = Self { rows, marks, shape, written, len: 0, computes_in: PhantomData };
        let has_step = |row: &usize| replay.mark(*row) & HAS_STEP != 0;
        let is_sound = |row: usize| {
            replay.row(row).iter().all(|value| Domain::Moderate.contains(value.value()))
        };
        let steps = || (0..replay.capacity()).filter(has_step);
        require(
            stamp.iter().map(|value| value.value()).eq(Self::stamp(shape).map(S::value))
                && replay.marks.iter().all(|marks| Domain::Index.contains(marks.value()))
                && steps().all(|row| row < replay.filled())
                && (0..replay.filled()).all(is_sound)
                && !has_step(&replay.newest(0))
                && has_step(&replay.newest(1)),
            "memory",
            "it does not hold that many rows of a buffer of this shape and kind; start a new one",
        )?;
        replay.len = steps().count();
        Ok(replay)
    }

    /// The number of transitions that it holds.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// One for each transition that was ever stored, and one more for each that began a new run.
    pub fn rows_written(&self) -> u64 {
        self.written
    }

    /// The shape that it was made with.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    const fn lens(shape: Shape) -> Memory<usize> {
        let rows = shape.transitions.saturating_add(1);
        Memory {
            stamp: 2,
            marks: rows.div_ceil(Self::MARKS_TOGETHER),
            rows: area(rows, width(shape)),
        }
    }

    fn carve(memory: &mut [S], shape: Shape) -> Result<Memory<&mut [S]>, Error> {
        shape.check()?;
        check_at_most("transitions", shape.transitions, MAX_TRANSITIONS - 1)?;
        Self::lens(shape).carve(memory)
    }

    fn stamp(shape: Shape) -> [S; 2] {
        Stamp::new(shape).halves().map(|half| S::round(T::from_count(half)))
    }

    fn capacity(&self) -> usize {
        self.shape.transitions + 1
    }

    fn filled(&self) -> usize {
        self.written.min(self.capacity() as u64) as usize
    }

    /// The row that was written so many before the last.
    fn newest(&self, before: u64) -> usize {
        self.written.saturating_sub(before + 1).checked_rem(self.capacity() as u64).debug_unwrap()
            as usize
    }

    fn row(&self, row: usize) -> &[S] {
        let width = width(self.shape);
        self.rows.get(row * width..(row + 1) * width).debug_unwrap()
    }

    fn mark(&self, row: usize) -> usize {
        let marks = self.marks.get(row / Self::MARKS_TOGETHER).map(|marks| marks.value());
        (marks.debug_unwrap().to_count() >> Self::shift(row)) % (1 << MARK_BITS)
    }

    fn shift(row: usize) -> u32 {
        (row % Self::MARKS_TOGETHER) as u32 * MARK_BITS
    }

    fn set_mark(&mut self, row: usize, mark: usize) {
        let old = self.mark(row);
        self.len = self.len + mark / HAS_STEP - old / HAS_STEP;
        if let Some(marks) = self.marks.get_mut(row / Self::MARKS_TOGETHER) {
            *marks = S::round(T::from_count(
                marks.value().to_count() ^ (old ^ mark) << Self::shift(row),
            ));
        }
    }

    /// Writes the newest row, and gives it its mark.
    fn write(&mut self, observation: &[T], step: Option<(&[T], T, usize)>) {
        let (row, width) = (self.newest(0), width(self.shape));
        let (action, reward, mark) = step.unwrap_or((&[], T::ZERO, 0));
        let values = observation.iter().chain(action).copied().chain(core::iter::repeat(reward));
        let stored = self.rows.get_mut(row * width..(row + 1) * width).debug_unwrap();
        rolled(stored.iter_mut().zip(values)).for_each(|(stored, value)| *stored = S::round(value));
        self.set_mark(row, mark);
    }

    /// A row with a step. At least a third of the rows have one.
    fn draw(&self, rng: &mut impl Rng) -> usize {
        // The cap keeps a stuck generator from hanging the caller.
        let mut rows = (0..64).map(|_| random::index(self.filled(), rng));
        rows.find(|&row| self.mark(row) & HAS_STEP != 0).unwrap_or_else(|| self.newest(1))
    }
}

impl<T: Real, S: Stored<T>> Experience<T> for CompactReplay<'_, T, S> {
    fn push(&mut self, step: Transition<'_, T>) -> Result<(), Error> {
        let mut index = [T::ZERO];
        let fields @ [_, (_, action), ..] = step.checked_fields(self.shape, &mut index)?;
        for (argument, values) in fields {
            let fits = values.iter().all(|&value| S::round(value).value().is_finite());
            require(
                fits,
                argument,
                "16 bits hold no more than ±65,504; scale it, or store it whole",
            )?;
        }
        let is_exact = |&index: &T| S::round(index).value() == index;
        let is_exact = matches!(step.action, Action::Continuous(_)) || action.iter().all(is_exact);
        require(is_exact, "action", "16 bits do not hold every index above 2,048")?;

        let bits = |stored: S| stored.value().to_bits();
        let mut pairs = self.row(self.newest(0)).iter().zip(step.observation);
        let goes_on =
            self.written > 0 && pairs.all(|(&last, &seen)| bits(last) == bits(S::round(seen)));
        self.written = self.written.saturating_add((!goes_on).into());
        let flags =
            usize::from(step.terminated) * TERMINATED + usize::from(step.truncated) * TRUNCATED;
        self.write(step.observation, Some((action, step.reward, HAS_STEP | flags)));
        self.written = self.written.saturating_add(1);
        self.write(step.next_observation, None);
        Ok(())
    }

    fn sample(&self, batch: &mut Batch<'_, T>, rng: &mut impl Rng) -> Result<(), Error> {
        batch.fill(self.shape, self.len, |[observation, action, next]| {
            let slot = self.draw(rng);
            let (row, mark) = (self.row(slot), self.mark(slot));
            let next_row = self.row(if slot == self.shape.transitions { 0 } else { slot + 1 });
            let action_on = row.get(observation.len()..).debug_unwrap();
            for (field, stored) in [(observation, row), (action, action_on), (next, next_row)] {
                rolled(field.iter_mut().zip(stored))
                    .for_each(|(value, stored)| *value = stored.value());
            }
            let reward = row.last().map(|reward| reward.value()).debug_unwrap();
            Drawn { slot, reward, flags: [TERMINATED, TRUNCATED].map(|flag| mark & flag != 0) }
        })
    }
}

const fn width(shape: Shape) -> usize {
    memory::sum(&[shape.observations, shape.actions, 1])
}
