//! N-step returns, in time that does not grow with `n`.

use super::Trajectory;
use crate::error::{check_at_least, check_len};
use crate::memory::{DebugUnwrap, Rows, rolled};
use crate::target::IS_FPU_CHIP;
use crate::{Error, Real};

/// The discounted sum of each step's next `n` rewards, plus the discounted value that follows them.
/// The sum stops early at the end of an episode or of the trajectory.
pub fn n_step<T: Real>(
    mut out: &mut [T],
    steps: &Trajectory<'_, T>,
    gamma: T,
    n: usize,
) -> Result<(), Error> {
    steps.check(gamma)?;
    check_len("out", out, steps.rewards.len())?;
    check_at_least("n", n, 1)?;
    let Trajectory { mut rewards, mut next_values, terminated, truncated } = *steps;
    let mut flags = terminated.iter().zip(truncated);
    while !out.is_empty() {
        let end = flags
            .by_ref()
            .enumerate()
            .find(|&(_, (&terminated, &truncated))| terminated || truncated);
        let (len, terminated) =
            end.map_or((out.len(), false), |(last, (&terminated, _))| (last + 1, terminated));
        let episode = Episode {
            rewards: rewards.split_off(..len).debug_unwrap(),
            next_values: next_values.split_off(..len).debug_unwrap(),
            terminated,
            gamma,
        };
        for (block, out) in out.split_off_mut(..len).debug_unwrap().rows_mut(n).enumerate() {
            episode.fill_block(out, block * n);
        }
    }
    Ok(())
}

struct Episode<'a, T> {
    rewards: &'a [T],
    next_values: &'a [T],
    terminated: bool,
    gamma: T,
}

impl<T: Real> Episode<'_, T> {
    /// Every window that starts in a block of `n` steps reaches the block's end. So it is a suffix of
    /// the block, then a prefix of what follows, and each of those is a running sum.
    fn fill_block(&self, out: &mut [T], start: usize) {
        debug_assert!(!out.is_empty() && start + out.len() <= self.rewards.len());
        debug_assert_eq!(self.next_values.len(), self.rewards.len());
        let (mut last, mut prefix, mut discount) = (start + out.len() - 1, T::ZERO, T::ONE);
        for out in rolled(out.iter_mut()) {
            let value = self.next_values.get(last).copied().debug_unwrap();
            if let Some(&reward) = self.rewards.get(last + 1) {
                *out = prefix + discount * value;
                (last, prefix, discount) =
                    (last + 1, prefix + discount * reward, self.decay(discount));
            } else {
                *out = if self.terminated { prefix } else { prefix + discount * value };
            }
        }
        let (mut suffix, mut discount) = (T::ZERO, T::ONE);
        for (out, &reward) in
            rolled(out.iter_mut().zip(self.rewards.get(start..).debug_unwrap()).rev())
        {
            (suffix, discount) = (reward + self.gamma * suffix, self.decay(discount));
            *out = suffix + discount * *out;
        }
    }

    /// Over a long window, the discount would otherwise stick among the subnormals, which are slow
    /// except on a microcontroller.
    fn decay(&self, discount: T) -> T {
        if !IS_FPU_CHIP && discount < T::MIN_POSITIVE { T::ZERO } else { discount * self.gamma }
    }
}
