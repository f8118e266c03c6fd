//! Comparing an integer policy's actions with those of the policy that it was made from.

use crate::memory::{DebugUnwrap, Rows};
use crate::policy::{Discrete, Head, IntegerPolicy, Policy};
use crate::{Error, Real};

/// How close a [quantised](Policy::quantize) policy is, on observations that it was not calibrated on.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Accuracy {
    /// The number of observations that set the ranges.
    pub calibrated: usize,
    /// The number of observations after those, on which the rest was measured.
    pub tested: usize,
    /// The RMS error of the actions, as a share of their RMS. Both are taken before the head stretches or
    /// shifts them, so that neither an offset nor one large value hides an error.
    ///
    /// For a discrete head it is the RMS of how far the chosen output lies below the best, as a share of
    /// that for the worst. A near tie that breaks the other way then counts for little.
    pub error: f32,
    /// The largest error of any value, in the action's units; for a discrete head, in the outputs'.
    pub largest: f32,
    /// The number of discrete actions that changed.
    pub changed: usize,
}

impl<'a, T: Real, Actions: Copy + Into<Head<'a, T>>> Policy<'a, T, Actions> {
    /// Runs both policies over all the observations, so that their states drift apart as they would.
    pub(super) fn compare(
        &self,
        integer: &IntegerPolicy<'_>,
        observations: &[T],
        calibrated: usize,
        [state, integer_state]: [&mut [T]; 2],
        row: &mut [T],
        scratch: &mut [T],
    ) -> Result<Accuracy, Error> {
        state.fill(T::ZERO);
        integer_state.fill(T::ZERO);
        let len = self.action_len();
        let (found, scratch) = scratch.split_at_mut_checked(len).debug_unwrap();
        let expected = row.get_mut(..len).debug_unwrap();
        let (mut tested, mut changed, mut errors, mut sizes, mut largest) =
            (0, 0, 0.0, 0.0, 0.0_f64);
        for (step, observation) in observations.rows(self.observation_len()).enumerate() {
            integer.act_on_reals(found, observation, integer_state, scratch)?;
            let outputs = self.run(observation, state, scratch)?;
            if step < calibrated {
                continue;
            }
            tested += 1;
            let mut add = |error: f64, size: f64, gain: f64| {
                largest = largest.max(error.abs());
                if gain != 0.0 {
                    errors += error / gain * (error / gain);
                    sizes += size / gain * (size / gain);
                }
            };
            if let (Head::Discrete, [chosen]) = (self.head(), &*found) {
                let (chosen, best) = (chosen.to_count(), Discrete::best(outputs));
                let at = |index: usize| outputs.get(index).copied().debug_unwrap().to_f64();
                let worst = outputs.iter().map(|output| output.to_f64()).fold(at(best), f64::min);
                add(at(best) - at(chosen), at(best) - worst, 1.0);
                changed += usize::from(chosen != best);
                continue;
            }
            self.decide(expected, outputs);
            for (index, (found, expected)) in found.iter().zip(&*expected).enumerate() {
                let [[gain, offset], _] = self.head_at(index);
                add(found.to_f64() - expected.to_f64(), expected.to_f64() - offset, gain);
            }
        }
        let error = if errors == 0.0 { 0.0 } else { libm::sqrt(errors / sizes) as f32 };
        Ok(Accuracy { calibrated, tested, error, largest: largest as f32, changed })
    }
}
