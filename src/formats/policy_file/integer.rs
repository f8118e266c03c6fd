//! Version 2 of the policy file, which holds an integer policy.

use super::find_table;
use super::table::{INTEGER_VERSION, Table};
use crate::formats::{Cause, Error};
use crate::memory::{self, DebugUnwrap, Rows, area, rolled};
use crate::policy::IntegerPolicy;
use crate::simd;

/// A quantised policy file, for firmware that links no floating point.
/// [`PolicyFile`](super::PolicyFile) opens the same files.
#[derive(Clone, Copy, Debug)]
pub struct IntegerFile<'a> {
    policy: IntegerPolicy<'a>,
    observations: &'a [i32],
    actions: &'a [i32],
    byte_len: usize,
}

impl<'a> IntegerFile<'a> {
    /// Checks a file, and borrows its numbers where they lie. `bytes` must be aligned to 4 bytes, and may
    /// go on past the file's end. No input can make a number wrap in a file that opens.
    pub fn open(bytes: &'a [u8]) -> Result<Self, Error> {
        let (table, data, byte_len) = find_table(bytes)?;
        if table.version != INTEGER_VERSION {
            return Err(Cause::NotQuantized.into());
        }
        Ok(Self::read(&table, data, byte_len)?)
    }

    pub(super) fn read(table: &Table, data: &'a [u8], byte_len: usize) -> Result<Self, Cause> {
        let numbers = data.get(table.byte_len()..).ok_or(Cause::BadOffsets)?;
        let words =
            bytemuck::try_cast_slice(numbers).ok().filter(|_| cfg!(target_endian = "little"));
        let words: &[i32] = words.ok_or(Cause::Misaligned)?;
        let lens = [table.observations, table.actions].map(|len| len as usize);
        let [seen, done] = lens.map(|len| area(table.examples as usize, len));
        let own_len =
            words.len().checked_sub(memory::sum(&[seen, done])).ok_or(Cause::BadOffsets)?;
        let (words, examples) = words.split_at_checked(own_len).debug_unwrap();
        let (observations, actions) = examples.split_at_checked(seen).debug_unwrap();

        let (blocks, rest) = words.as_chunks();
        let policy = IntegerPolicy::new(blocks).ok_or(Cause::BadIntegers)?;
        if !rest.is_empty() || done == 0 || lens != [policy.observation_len(), policy.action_len()]
        {
            return Err(Cause::BadOffsets);
        }
        Ok(Self { policy, observations, actions, byte_len })
    }

    /// The policy, which borrows the file's bytes.
    #[must_use]
    pub fn policy(&self) -> &IntegerPolicy<'a> {
        &self.policy
    }

    /// The file's length, without what follows it.
    #[must_use]
    pub fn byte_len(&self) -> usize {
        self.byte_len
    }

    /// The memory that [`self_test`](Self::self_test) needs.
    #[must_use]
    pub fn self_test_len(&self) -> usize {
        memory::sum(&self.lens())
    }

    /// Runs the recorded observations, and requires every bit of the recorded actions.
    pub fn self_test(&self, memory: &mut [i32]) -> Result<(), Error> {
        Ok(self.compare(memory)?)
    }

    fn lens(&self) -> [usize; 3] {
        [self.policy.action_len(), self.policy.state_len().div_ceil(2), self.policy.scratch_len()]
    }

    pub(super) fn compare(&self, memory: &mut [i32]) -> Result<(), Cause> {
        let [action, state, scratch] = memory::split("memory", memory, self.lens())?;
        let state = simd::halves_mut(state).get_mut(..self.policy.state_len()).debug_unwrap();
        state.fill(0);
        let observations = self.observations.rows(self.policy.observation_len());
        for (step, (seen, recorded)) in
            observations.zip(self.actions.rows(action.len())).enumerate()
        {
            self.policy.act_with_state(action, seen, state, scratch)?;
            if !rolled(action.iter().zip(recorded)).all(|(found, recorded)| found == recorded) {
                return Err(Cause::SelfTest { step });
            }
        }
        Ok(())
    }
}

/// Fills rows of `observations` with values near each channel's centre, and records the `actions`.
pub(super) fn record(
    policy: &IntegerPolicy<'_>,
    [observations, actions, state, scratch]: [&mut [i32]; 4],
    mut spread: impl FnMut() -> u16,
) -> Result<(), crate::Error> {
    let state = simd::halves_mut(state).get_mut(..policy.state_len()).debug_unwrap();
    state.fill(0);
    let steps =
        observations.rows_mut(policy.observation_len()).zip(actions.rows_mut(policy.action_len()));
    for (seen, action) in steps {
        for (value, [_, _, centre, multiplier, _]) in seen.iter_mut().zip(policy.channels()) {
            // Within a sixteenth of the range, which is half of what calibration sees by default.
            let distance = (i32::from(spread() as i16) << 12).checked_div(multiplier);
            *value = centre.saturating_add(distance.unwrap_or(0));
        }
        policy.act_with_state(action, seen, state, scratch)?;
    }
    Ok(())
}
