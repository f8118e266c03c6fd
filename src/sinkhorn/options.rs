//! The floating-point solver's settings.

pub(super) const DEFAULT_PASSES: u32 = 10_000;

/// When a solver stops, and where it starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// The L1 error of the marginals at which to stop, as a share of the mass.
    /// `None` means 1e-5 in `f32` and 1e-9 in `f64`.
    pub tolerance: Option<f32>,
    /// The most passes over the matrix in this call, 10,000 by default. A failed
    /// [warm start](Self::warm_start) can add to a cap of that size or more.
    pub max_passes: u32,
    /// Whether to start from the last call's potentials, if it had as many columns. This suits a
    /// problem that changes a little from call to call.
    ///
    /// Unless `max_passes` is below its default, a warm start converges wherever a cold one does: after
    /// 1,000 passes it gives way to a cold start, and those passes do not count against the cap.
    pub warm_start: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { tolerance: None, max_passes: DEFAULT_PASSES, warm_start: false }
    }
}
