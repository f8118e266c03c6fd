//! A tree for drawing slots in proportion to their priorities.

use rand_core::Rng;

use super::MAX_TRANSITIONS;
use crate::error::{Domain, check_at_least, check_at_most};
use crate::memory::DebugUnwrap;
use crate::{Error, Real, memory, random};

/// Eight children to a node keep the tree shallow, and its nodes few.
const FAN_BITS: u32 = 3;
const FAN: usize = 1 << FAN_BITS;

/// Priorities with their sum, their least above 0, and their greatest.
///
/// A node is always summed afresh from its children, so the total never drifts. A slot whose
/// priority is 0 is never drawn.
#[derive(Debug)]
pub struct SumTree<'a, T> {
    leaves: &'a mut [T],
    /// These three hold the levels above the leaves, the root's first.
    sums: &'a mut [T],
    least: &'a mut [T],
    most: &'a mut [T],
}

impl<'a, T: Real> SumTree<'a, T> {
    /// The memory needed for this many slots: under 1.5 values each, for a large tree.
    pub const fn memory_len(slots: usize) -> usize {
        memory::area(3, node_count(slots)).saturating_add(slots)
    }

    /// A tree whose priorities are all 0.
    pub fn new(memory: &'a mut [T], slots: usize) -> Result<Self, Error> {
        Self::resume(memory, slots, 0)
    }

    /// The tree that was in `memory`, with all but its first `kept` priorities set to 0.
    pub(super) fn resume(memory: &'a mut [T], slots: usize, kept: usize) -> Result<Self, Error> {
        check_at_least("slots", slots, 1)?;
        check_at_most("slots", slots, MAX_TRANSITIONS)?;
        let nodes = node_count(slots);
        let [leaves, sums, least, most] =
            memory::split("memory", memory, [slots, nodes, nodes, nodes])?;
        let (old, new) = leaves.split_at_mut(kept.min(leaves.len()));
        Domain::Positive.check_all("memory", old)?;
        Domain::Moderate.check_all("memory", old)?;
        for values in [new, &mut *sums, &mut *most] {
            values.fill(T::ZERO);
        }
        least.fill(T::INFINITY);
        let mut tree = Self { leaves, sums, least, most };
        (0..kept.div_ceil(FAN)).for_each(|group| tree.refresh(group * FAN));
        Ok(tree)
    }

    /// Each slot's priority.
    pub fn priorities(&self) -> &[T] {
        self.leaves
    }

    /// The sum of the priorities.
    pub fn total(&self) -> T {
        root(self.sums)
    }

    /// The least priority above 0, or +∞.
    pub fn least(&self) -> T {
        root(self.least)
    }

    /// The greatest priority.
    pub fn greatest(&self) -> T {
        root(self.most)
    }

    /// Sets a priority, which must be [moderate](Domain::Moderate) and not negative.
    pub fn set(&mut self, slot: usize, priority: T) -> Result<(), Error> {
        check_priority("priority", priority)?;
        let most = self.leaves.len().saturating_sub(1);
        *self.leaves.get_mut(slot).ok_or(Error::TooLarge {
            argument: "slot",
            most,
            found: slot,
        })? = priority;
        self.refresh(slot);
        Ok(())
    }

    /// The slot at which the running sum of priorities passes `mass`, or the last one in use if it
    /// never does. `None` if every priority is 0.
    pub fn find(&self, mass: T) -> Option<usize> {
        self.descend(|level, _, left| if level == 0 { mass } else { left })
    }

    /// Draws a slot in proportion to its priority. `None` if every priority is 0.
    pub fn sample(&self, rng: &mut impl Rng) -> Option<usize> {
        // One `f32` has too few random bits for a deep tree.
        self.descend(|level, sum, left| if level % 4 == 0 { sum * random::unit(rng) } else { left })
    }

    /// `mass_at` takes the level, the node's sum and what is left of the last mass.
    fn descend(&self, mut mass_at: impl FnMut(u32, T, T) -> T) -> Option<usize> {
        let (slots, mut below) = (self.leaves.len(), self.sums.get(1..)?);
        let (mut node, mut sum, mut left) = (0, self.total(), T::ZERO);
        for (level, height) in (0..).zip((0..height(slots)).rev()) {
            let row = if height == 0 {
                &*self.leaves
            } else {
                below.split_off(..level_len(slots, height))?
            };
            let children = children(row, node);
            let child;
            (child, left) = random::locate(children, mass_at(level, sum, left));
            (node, sum) = (node * FAN + child, *children.get(child)?);
        }
        (sum > T::ZERO).then_some(node)
    }

    /// Recomputes every node above a slot.
    fn refresh(&mut self, slot: usize) {
        let (slots, mut node) = (self.leaves.len(), slot / FAN);
        let mut summary = summarize([children(self.leaves, node); 3]);
        let mut end = self.sums.len();
        for height in 1..=height(slots) {
            let level = end.saturating_sub(level_len(slots, height))..end;
            end = level.start;
            let mut rows = [&mut *self.sums, &mut *self.least, &mut *self.most]
                .map(|all| all.get_mut(level.clone()).debug_unwrap());
            rows.iter_mut().zip(summary).for_each(|(row, value)| {
                row.iter_mut().skip(node).take(1).for_each(|cell| *cell = value)
            });
            node /= FAN;
            summary = summarize(rows.map(|row| children(row, node)));
        }
    }
}

fn summarize<T: Real>([sums, least, most]: [&[T]; 3]) -> [T; 3] {
    [
        sums.iter().fold(T::ZERO, |sum, &value| sum + value),
        least.iter().fold(T::INFINITY, |least, &value| {
            least.at_most(if value > T::ZERO { value } else { T::INFINITY })
        }),
        most.iter().fold(T::ZERO, |most, &value| most.at_least(value)),
    ]
}

fn check_priority<T: Real>(argument: &'static str, priority: T) -> Result<(), Error> {
    Domain::NonNegative.check(argument, priority)?;
    Domain::Moderate.check(argument, priority)
}

fn root<T: Real>(nodes: &[T]) -> T {
    nodes.first().copied().debug_unwrap()
}

fn children<T>(level: &[T], parent: usize) -> &[T] {
    level.chunks(FAN).nth(parent).debug_unwrap()
}

/// The number of levels above the leaves, which is at least 1.
const fn height(slots: usize) -> u32 {
    (slots.saturating_sub(1) | 1).ilog2() / FAN_BITS + 1
}

const fn level_len(slots: usize, height: u32) -> usize {
    slots.saturating_sub(1).unbounded_shr(FAN_BITS * height) + 1
}

const fn node_count(slots: usize) -> usize {
    let (mut count, mut height) = (0, height(slots));
    while height > 0 {
        (count, height) = (count + level_len(slots, height), height - 1);
    }
    count
}
