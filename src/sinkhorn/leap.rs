//! A search along Newton's direction, for steps too long for the scalings to hold.
//!
//! Where forbidden pairs force other cells of the plan towards 0, as in a triangle, the solution lies
//! at infinite potentials, and a whole Newton step cuts the error only by a factor of e. A leap puts
//! the step into the potentials and builds the kernel again, and doubles it for as long as that gains.

use super::pass::{SAFE_STEP, slope};
use super::state::{Leap, Pass};
use super::work::Work;
use crate::Real;

/// The doubling stops at this change in any `ln v`.
const LONGEST: f64 = 65_536.0;
/// A first step is doubled if it leaves this share of the slope. A step towards infinity leaves 1/e.
const STILL_STEEP: f64 = 0.25;

impl<T: Real> Work<'_, T> {
    /// Whether the potentials have far to go, though ε is already as large as the costs' span.
    pub(super) fn must_leap(&self) -> bool {
        self.state.overruns > 0 && self.state.unit >= self.state.span && self.state.has_room()
    }

    pub(super) fn begin_leap(&mut self, fraction: T, reach: T) {
        let slope = slope(self.x, self.b, self.v, self.inflow);
        let steep = T::of(STILL_STEEP) * slope;
        self.state.leap = Leap { fraction, reach, taken: T::ZERO, slope, steep };
        self.state.next = Pass::Leap;
    }

    /// Builds the kernel at the end of the step.
    pub(super) fn leap(&mut self, matrix: &[T]) {
        let Leap { fraction, taken, .. } = self.state.leap;
        self.absorb();
        self.move_potentials(fraction - taken);
        self.state.leap.taken = fraction;
        self.rebuild(matrix);
    }

    /// Whether the step stands. If not, the next pass tries one half or twice as long.
    #[must_use]
    pub(super) fn has_landed(&mut self) -> bool {
        let (slope, half) = (slope(self.x, self.b, self.v, self.inflow), T::of(0.5));
        let leap = &mut self.state.leap;
        let factor = if slope < -half * leap.slope && leap.reach > T::of(SAFE_STEP) {
            // A step that has overshot is not doubled again, so the search ends.
            leap.steep = T::INFINITY;
            half
        } else if slope > leap.steep && leap.reach < T::of(LONGEST) {
            (leap.slope, leap.steep) = (slope, T::ZERO);
            T::TWO
        } else {
            return true;
        };
        (leap.fraction, leap.reach) = (leap.fraction * factor, leap.reach * factor);
        false
    }
}
