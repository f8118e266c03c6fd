//! What a solver remembers between passes and between calls, apart from its buffers.

use super::problem::{Form, Mass};
use crate::Real;

/// What the next pass over the matrix is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    /// A textbook step on `v`.
    Plain,
    /// A textbook step on `v`, after which ε falls to a quarter.
    Sharpen,
    /// A conjugate-gradient step towards Newton's direction.
    Conjugate,
    /// A step along that direction.
    Trial,
    /// A step along it that goes into the potentials, and so may be longer.
    Leap,
}

/// Everything but the buffers. `EMPTY` is all zero bits, so that a `static` solver lands in `.bss`.
pub(super) struct State<T> {
    /// Rows and columns, or zeros while there is no solution.
    pub(super) shape: [usize; 2],
    pub(super) form: Form,
    pub(super) mass: Mass<T>,
    /// Half of this stage's ε, and half of the ε that was asked for.
    pub(super) unit: T,
    pub(super) final_unit: T,
    /// Half of the greatest finite cost.
    pub(super) ceiling: T,
    /// Half of the greatest finite cost minus the least.
    pub(super) span: T,
    /// The error at which a stage before the last is done.
    pub(super) stage_tolerance: T,
    /// How often this stage has outrun its scalings, and how often ε was raised for that.
    pub(super) overruns: u32,
    pub(super) retreats: u32,
    /// The L1 error of the column sums.
    pub(super) error: T,
    pub(super) passes: u32,
    pub(super) next: Pass,
    pub(super) newton: Newton<T>,
    pub(super) leap: Leap<T>,
}

impl<T: Real> State<T> {
    pub(super) const EMPTY: Self = Self {
        shape: [0; 2],
        form: Form::Cost,
        mass: Mass { peak: T::ZERO, peaks: T::ZERO },
        unit: T::ZERO,
        final_unit: T::ZERO,
        ceiling: T::ZERO,
        span: T::ZERO,
        stage_tolerance: T::ZERO,
        overruns: 0,
        retreats: 0,
        error: T::ZERO,
        passes: 0,
        next: Pass::Plain,
        newton: Newton::EMPTY,
        leap: Leap::EMPTY,
    };

    /// Whether ε can be multiplied, by a leap or a retreat, with no risk of overflow.
    pub(super) fn has_room(&self) -> bool {
        self.unit < T::MAX * T::of(1e-6)
    }
}

/// The search for Newton's direction, and the step along it.
#[derive(Clone, Copy)]
pub(super) struct Newton<T> {
    /// `Σ r² / c`, now and when the search began.
    pub(super) residual: T,
    pub(super) first_residual: T,
    pub(super) searches_left: usize,
    /// The multiple of `x` to try, and the largest change in `ln v` that it makes.
    pub(super) fraction: T,
    pub(super) reach: T,
    pub(super) radius: T,
}

impl<T: Real> Newton<T> {
    const EMPTY: Self = Self {
        residual: T::ZERO,
        first_residual: T::ZERO,
        searches_left: 0,
        fraction: T::ZERO,
        reach: T::ZERO,
        radius: T::ZERO,
    };
}

/// The search for a step too long for the scalings to hold.
#[derive(Clone, Copy)]
pub(super) struct Leap<T> {
    /// The multiple of `x` to try, and the largest change in `ln v` that it makes.
    pub(super) fraction: T,
    pub(super) reach: T,
    /// The multiple of `x` that the potentials have taken in so far.
    pub(super) taken: T,
    /// The slope at the last point that was kept, and the least at the next that doubles the step.
    pub(super) slope: T,
    pub(super) steep: T,
}

impl<T: Real> Leap<T> {
    const EMPTY: Self =
        Self { fraction: T::ZERO, reach: T::ZERO, taken: T::ZERO, slope: T::ZERO, steep: T::ZERO };
}
