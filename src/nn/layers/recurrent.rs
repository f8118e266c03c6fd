//! What GRU and LSTM share: gates that are each a dense function of the input and of the last output.

use super::Sizes;
use crate::memory::{self, DebugUnwrap, area};
use crate::{Error, Real, simd};

#[inline]
pub(super) const fn sizes(inputs: usize, size: usize, gates: usize, state: usize) -> Sizes {
    let rows = area(gates, size);
    let parameters = area(rows, memory::sum(&[inputs, size, 2]));
    Sizes { state, working: area(2, rows), ..Sizes::stateless(size, parameters) }
}

/// What the recurrent layers of a step share. Each takes its part of the two states from their front.
pub(crate) struct Recurrence<'a, T> {
    pub(crate) state: &'a [T],
    pub(crate) next_state: &'a mut [T],
    pub(crate) working: &'a mut [T],
}

impl<T> Recurrence<'_, T> {
    /// The state, the next state and the working memory of a layer of these sizes.
    #[inline(always)]
    pub(super) fn take(&mut self, sizes: Sizes) -> (&[T], &mut [T], &mut [T]) {
        (
            self.state.split_off(..sizes.state).debug_unwrap(),
            self.next_state.split_off_mut(..sizes.state).debug_unwrap(),
            self.working.get_mut(..sizes.working).debug_unwrap(),
        )
    }
}

/// `weight_ih·input + bias_ih` and `weight_hh·hidden + bias_hh`, in the two halves of `working`.
#[inline(always)]
pub(super) fn gate_sums<'w, T: Real>(
    working: &'w mut [T],
    input: &[T],
    hidden: &[T],
    parameters: &[T],
) -> Result<[&'w mut [T]; 2], Error> {
    let rows = working.len() / 2;
    let weight_len = rows * (input.len() + hidden.len());
    let (mut weights, mut biases) = parameters.split_at_checked(weight_len).debug_unwrap();
    let mut sums = <[_; 2]>::from(working.split_at_mut(rows));
    for (sums, values) in sums.iter_mut().zip([input, hidden]) {
        let weights = weights.split_off(..rows * values.len()).debug_unwrap();
        let bias = biases.split_off(..rows).debug_unwrap();
        simd::multiply_row(sums, values, weights, bias, false)?;
    }
    Ok(sums)
}
