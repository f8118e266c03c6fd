//! The last value of each row of a ring: the step's two flags, and a mark of the buffer's shape.
//!
//! The mark takes no memory, and shows after a restart that every row is one that this buffer wrote.

use super::Shape;
use crate::{Domain, Real};

const TERMINATED: usize = 1;
const TRUNCATED: usize = 2;
const PRIORITIZED: usize = 4;
const FLAGS: usize = TERMINATED | TRUNCATED;

/// A whole number below 2²⁴, which `f32` holds exactly, with the flags' bits clear.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stamp(usize);

impl Stamp {
    /// That of release 0.1, whose rows hold only their flags.
    pub(super) const NONE: Self = Self(0);

    pub(super) fn new(Shape { transitions, observations, actions }: Shape) -> Self {
        // Fibonacci hashing: the top bits of the product depend on all of the factor's.
        let hash = [transitions, observations, actions]
            .into_iter()
            .fold(0_u32, |hash, size| (hash ^ size as u32).wrapping_mul(0x9e37_79b9));
        Self((1 << 23) | ((hash >> 12) as usize) << 3)
    }

    /// The mark of the shape as two numbers from 1 to 1,024, which even 16 bits hold exactly.
    pub(super) fn halves(self) -> [usize; 2] {
        [self.0 >> 3, self.0 >> 13].map(|bits| 1 + bits % 1_024)
    }

    pub(super) fn prioritized(self) -> Self {
        Self(self.0 | PRIORITIZED)
    }

    #[inline]
    pub(super) fn with_flags<T: Real>(self, [terminated, truncated]: [bool; 2]) -> T {
        T::from_count(
            self.0 | (usize::from(terminated) * TERMINATED) | (usize::from(truncated) * TRUNCATED),
        )
    }

    /// Whether the step terminated, and whether it was truncated.
    #[inline]
    pub(super) fn flags<T: Real>(value: T) -> [bool; 2] {
        [TERMINATED, TRUNCATED].map(|flag| value.to_count() & flag != 0)
    }

    /// Whether a buffer with this stamp can use a row that ends in `value`.
    pub(super) fn accepts<T: Real>(self, value: T) -> bool {
        let found = Self(value.to_count() & !FLAGS);
        Domain::Index.contains(value)
            && (found == self || (self != Self::NONE && found == self.prioritized()))
    }
}
