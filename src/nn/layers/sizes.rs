//! What a layer needs of memory.

/// Lengths in values. They saturate, so that a layer too large to count is refused for want of memory.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    pub(crate) outputs: usize,
    pub(crate) parameters: usize,
    /// What it carries from one step to the next.
    pub(crate) state: usize,
    /// What it needs during one step.
    pub(crate) working: usize,
    /// The widths of the columns that its backward pass reads, besides its input and output.
    pub(crate) kept: [usize; 2],
}

impl Sizes {
    #[inline]
    pub(super) const fn stateless(outputs: usize, parameters: usize) -> Self {
        Self { outputs, parameters, state: 0, working: 0, kept: [0; 2] }
    }
}
