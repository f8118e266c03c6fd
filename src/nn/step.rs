//! Running one row through a network, as for acting. Nothing is kept for a backward pass.

use super::Network;
use super::layers::Recurrence;
use super::totals::{Acting, Placed};
use crate::error::{Domain, check_len};
use crate::memory::{self, DebugUnwrap};
use crate::{Error, Real};

impl Network<'_> {
    /// The outputs for one row of input. `scratch` is working memory of at least
    /// [`acting_len`](Self::acting_len), and `state` has [`state_len`](Self::state_len) values.
    ///
    /// Outputs that are not finite are an error, and leave the state as it was.
    pub fn step<'s, T: Real>(
        &self,
        scratch: &'s mut [T],
        parameters: &[T],
        input: &[T],
        state: &mut [T],
    ) -> Result<&'s [T], Error> {
        let needs = self.check(parameters)?;
        check_len("input", input, self.inputs)?;
        self.step_checked(&needs, scratch, parameters, state, |row| memory::copy(row, input))
    }

    /// [`step`](Self::step), for parameters that gave these `needs` when they were checked.
    #[inline]
    pub(crate) fn step_checked<'s, T: Real>(
        &self,
        needs: &Acting,
        scratch: &'s mut [T],
        mut parameters: &[T],
        state: &mut [T],
        write_input: impl FnOnce(&mut [T]),
    ) -> Result<&'s [T], Error> {
        check_len("state", state, needs.state)?;
        let [mut above, mut below, working, next_state] = memory::split(
            "scratch",
            scratch,
            [needs.rows[0], needs.rows[1], needs.working, needs.state],
        )?;
        write_input(below.get_mut(..self.inputs).debug_unwrap());

        let mut recurrence = Recurrence { state, next_state, working };
        for Placed { layer, inputs, sizes } in self.placed() {
            layer.step(
                above.get_mut(..sizes.outputs).debug_unwrap(),
                below.get(..inputs).debug_unwrap(),
                parameters.split_off(..sizes.parameters).debug_unwrap(),
                &mut recurrence,
            )?;
            core::mem::swap(&mut above, &mut below);
        }
        let outputs = below.get(..self.outputs).debug_unwrap();
        Domain::Finite.check_all("the network's output", outputs)?;
        Domain::Finite.check_all("the network's state", next_state)?;
        memory::copy(state, next_state);
        Ok(outputs)
    }
}
