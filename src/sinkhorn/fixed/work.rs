//! The integer solver's state, and the view of its buffers that all the logic works on.

/// The fraction bits of a step, which counts halvings.
pub(super) const STEP_BITS: u32 = 18;

/// `EMPTY` is all zero bits, so that a `static` solver lands in `.bss`.
pub(super) struct State {
    /// Rows and columns, or zeros while there is no solution.
    pub(super) shape: [usize; 2],
    pub(super) mass: u32,
    /// The L1 error of the column sums, in Q31.
    pub(super) error: u32,
    pub(super) passes: u32,
    /// The stage of the plan in `shares`.
    pub(super) plan_stage: u32,
    pub(super) fingerprint: u32,
    /// This stage's ε is `4^stage` times the one that was asked for.
    pub(super) stage: u32,
    /// The error at which a stage before the last is done.
    pub(super) stage_tolerance: u32,
    /// The passes in this stage, and how many make it a stall.
    pub(super) stage_passes: u32,
    pub(super) patience: u32,
    pub(super) radius: u32,
    /// The semi-dual's slope at the start of a Newton step that is still on trial, or 0.
    pub(super) slope: i64,
}

impl State {
    pub(super) const EMPTY: Self = Self {
        shape: [0; 2],
        mass: 0,
        error: 0,
        passes: 0,
        plan_stage: 0,
        fingerprint: 0,
        stage: 0,
        stage_tolerance: 0,
        stage_passes: 0,
        patience: 0,
        radius: 0,
        slope: 0,
    };
}

/// Masses and shares are in Q31.
pub(super) struct Work<'a> {
    pub(super) state: &'a mut State,
    /// The plan, with each row divided by its sum.
    pub(super) shares: &'a mut [u32],
    pub(super) a: &'a mut [u32],
    pub(super) b: &'a mut [u32],
    /// The plan's column sums.
    pub(super) c: &'a mut [u32],
    /// The column potentials, and their last change.
    pub(super) g: &'a mut [i64],
    pub(super) step: &'a mut [i64],
    /// Newton's linear system. Between solves of it, `leaks` and `x` are spare.
    pub(super) links: &'a mut [u32],
    pub(super) leaks: &'a mut [u32],
    pub(super) x: &'a mut [i64],
}
