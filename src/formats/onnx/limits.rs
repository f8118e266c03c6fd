//! What keeps a damaged or absurd graph from taking all the time or memory.

use super::refusal::{Outcome, ensure};

/// The largest model, and the largest file of weights beside it.
pub const MAX_FILE_BYTES: usize = 64 << 20;
/// The most nodes in a graph and its branches. Constants, inputs and outputs have this limit too.
pub const MAX_NODES: usize = 10_000;
/// How deep the branches of `If` nodes may nest.
pub const MAX_NESTING: usize = 8;
/// The most axes that a tensor may have.
pub const MAX_RANK: usize = 8;
/// The most numbers that folding may produce in all. A weight counts about three times.
pub const MAX_FOLDED_NUMBERS: usize = 1 << 26;
/// The most multiplications and comparisons that folding may take.
pub const MAX_FOLDING_STEPS: usize = 1 << 30;

/// The memory and time that a conversion has used.
#[derive(Default)]
pub struct Budget {
    numbers: usize,
    steps: usize,
}

impl Budget {
    /// Accounts for numbers before they are stored.
    pub fn store(&mut self, numbers: usize) -> Outcome {
        self.note(numbers, 0);
        self.check()
    }

    /// Accounts for steps before they are taken.
    pub fn work(&mut self, steps: usize) -> Outcome {
        self.note(0, steps);
        self.check()
    }

    /// Accounts for a small cost, which the next check will include.
    pub fn note(&mut self, numbers: usize, steps: usize) {
        self.numbers = self.numbers.saturating_add(numbers);
        self.steps = self.steps.saturating_add(steps);
    }

    pub fn check(&self) -> Outcome {
        // Fuzzing reaches the same checks sooner with smaller limits.
        let share = if cfg!(fuzzing) { 256 } else { 1 };
        ensure!(
            self.numbers <= MAX_FOLDED_NUMBERS / share,
            "folding the graph passes the limit of {MAX_FOLDED_NUMBERS} numbers"
        );
        ensure!(
            self.steps <= MAX_FOLDING_STEPS / share,
            "folding the graph passes the limit of {MAX_FOLDING_STEPS} steps"
        );
        Ok(())
    }
}
