//! The integer solver's settings.

/// When a solver stops, and where it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The L1 error of the marginals at which to stop, as a Q16.16 share of the mass. 2 by default.
    pub tolerance: i32,
    /// The most passes over the matrix in this call, 1,000 by default.
    pub max_passes: u32,
    /// Whether to go on from the last call's potentials, if it had as many columns. This suits a
    /// problem that changes a little, and a call that ran out of passes.
    pub warm_start: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { tolerance: 2, max_passes: 1_000, warm_start: false }
    }
}
