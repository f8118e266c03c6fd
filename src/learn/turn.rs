//! Taking an update a slice at a time.
//!
//! An update is a state machine, written as plain code in its paper's order. Each piece of work stands
//! behind [`Turn::is_due`]. A slice runs the code from the top: it passes over the pieces that the
//! [`Cursor`] has as done, does as many as its allowance covers, and passes over the rest. So:
//!
//! - Code outside a piece only makes views. What one piece leaves for another lies in the learner.
//! - Which pieces there are may depend only on what earlier pieces settled.
//!
//! Work is counted in multiply-adds of a dense layer, which take about 3 cycles on a Cortex-M4F.

use core::ops::Range;

use crate::Error;
use crate::memory::DebugUnwrap;

/// PPO nests the deepest: two levels each for epochs, minibatches and micro-batches, then a pass.
const LEVELS: usize = 8;
/// What any piece costs in calls and checks.
const OVERHEAD: usize = 250;
/// A slice that can afford no more still does this much of an element-wise piece.
const LEAST_VALUES: usize = 32;

/// How many pieces are done: of the update, of the piece that is under way, and so on inwards.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cursor([usize; LEVELS]);

impl Cursor {
    #[inline]
    pub(super) fn has_moved(&self) -> bool {
        self.0.iter().any(|&done| done > 0)
    }
}

/// One slice's walk through an update.
pub(super) struct Turn {
    cursor: Cursor,
    level: usize,
    /// How many pieces of this level the walk has come to.
    passed: usize,
    allowance: usize,
    has_worked: bool,
}

impl Turn {
    pub(super) fn new(cursor: Cursor, allowance: usize) -> Self {
        Self { cursor, level: 0, passed: 0, allowance, has_worked: false }
    }

    /// Where the next slice goes on, or `None` if the update is done.
    pub(super) fn rest(&mut self) -> Option<Cursor> {
        (!self.is_up_to_date()).then_some(self.cursor)
    }

    /// Whether to do the next piece now. The first that a slice comes to is done whatever its `work`.
    #[inline(never)]
    pub(super) fn is_due(&mut self, work: usize) -> bool {
        let work = work.saturating_add(OVERHEAD);
        let is_due = self.is_up_to_date() && (work <= self.allowance || !self.has_worked);
        self.passed += 1;
        if is_due {
            *self.done() += 1;
            self.spend(work);
        }
        is_due
    }

    /// The part to do now of a piece that treats `len` values one by one, at this `work` for each.
    #[inline(never)]
    pub(super) fn share(&mut self, len: usize, work: usize) -> Option<Range<usize>> {
        let outer = self.enter()?;
        let affordable = self.allowance.saturating_sub(OVERHEAD) / work.max(1);
        let least = if self.has_worked { 0 } else { LEAST_VALUES };
        let start = *self.done();
        let count = affordable.max(least).min(len.saturating_sub(start));
        self.spend(count.saturating_mul(work).saturating_add(OVERHEAD));
        (*self.done(), self.passed) = (start + count, len);
        self.leave(outer);
        (count > 0 || len == 0).then_some(start..start + count)
    }

    /// A piece that is made of pieces. Unless it is under way, `run` is not called. If `run` fails, the
    /// rest of it is left undone, and the walk may go on to the next piece.
    #[inline]
    pub(super) fn nest(
        &mut self,
        run: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Some(outer) = self.enter() else { return Ok(()) };
        let outcome = run(self);
        self.leave(outer);
        outcome
    }

    /// A loop over `0..len`, in runs of up to `stride`.
    #[inline]
    pub(super) fn for_each(
        &mut self,
        len: usize,
        stride: usize,
        mut run: impl FnMut(&mut Self, Span) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.nest(|turn| {
            turn.passed = *turn.done();
            while let start = turn.passed.saturating_mul(stride)
                && start < len
                && turn.is_up_to_date()
            {
                turn.nest(|turn| run(turn, Span { start, len: stride.min(len - start) }))?;
            }
            Ok(())
        })
    }

    /// Whether every piece that the walk has come to is done.
    #[inline]
    fn is_up_to_date(&mut self) -> bool {
        self.passed == *self.done()
    }

    #[inline]
    fn done(&mut self) -> &mut usize {
        debug_assert!(self.level < LEVELS);
        &mut self.cursor.0[self.level % LEVELS]
    }

    fn spend(&mut self, work: usize) {
        (self.allowance, self.has_worked) = (self.allowance.saturating_sub(work), true);
    }

    /// Goes into the next piece if it is the one under way, and returns the count to come back to.
    #[inline(always)]
    fn enter(&mut self) -> Option<usize> {
        let is_under_way = self.is_up_to_date();
        self.passed += 1;
        is_under_way.then(|| {
            self.level += 1;
            core::mem::take(&mut self.passed)
        })
    }

    #[inline(never)]
    fn leave(&mut self, outer: usize) {
        let is_whole = self.is_up_to_date();
        if is_whole {
            *self.done() = 0;
        }
        (self.level, self.passed) = (self.level - 1, outer);
        *self.done() += usize::from(is_whole);
    }
}

/// Some consecutive rows, such as a micro-batch.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) start: usize,
    pub(super) len: usize,
}

impl Span {
    /// These rows of a matrix whose rows have `width` values.
    #[inline]
    pub(super) fn of<T>(self, matrix: &[T], width: usize) -> &[T] {
        matrix.get(self.start * width..(self.start + self.len) * width).debug_unwrap()
    }

    #[inline]
    pub(super) fn of_mut<T>(self, matrix: &mut [T], width: usize) -> &mut [T] {
        matrix.get_mut(self.start * width..(self.start + self.len) * width).debug_unwrap()
    }

    /// As many rows, from the start of a buffer that each span uses in turn.
    #[inline]
    pub(super) fn room<T>(self, buffer: &mut [T], width: usize) -> &mut [T] {
        Self { start: 0, ..self }.of_mut(buffer, width)
    }
}
