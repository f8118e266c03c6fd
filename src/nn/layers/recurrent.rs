//! What GRU and LSTM share: gates that are each a dense function of the input and of the last output.

use super::Sizes;
use crate::linalg::{Activation, Dense};
use crate::memory::{self, DebugUnwrap, area, rolled};
use crate::{Error, Real};

#[inline]
pub(super) const fn sizes(inputs: usize, size: usize, gates: usize, state: usize) -> Sizes {
    let rows = area(gates, size);
    let parameters = area(rows, memory::sum(&[inputs, size, 2]));
    Sizes { state, working: area(2, rows), ..Sizes::stateless(size, parameters) }
}

/// `weight_ih·input + bias_ih` and `weight_hh·hidden + bias_hh`, in the two halves of `working`.
#[inline(never)]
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
        Dense::with_inputs(weights, bias, values.len())?.forward(
            sums,
            values,
            Activation::Identity,
        )?;
    }
    Ok(sums)
}

/// `sums += terms`, for as many as `sums` holds.
#[inline]
pub(super) fn add<T: Real>(sums: &mut [T], terms: &[T]) {
    debug_assert!(sums.len() <= terms.len());
    rolled(sums.iter_mut().zip(terms)).for_each(|(sum, &term)| *sum += term);
}
