//! Long short-term memory (Hochreiter and Schmidhuber, 1997), as `nn.LSTM` computes it.
//!
//! ```text
//! i, f, o = σ(Wx + Uh)    g = tanh(Wx + Uh)    c′ = f·c + i·g    h′ = o·tanh(c′)
//! ```

use super::{Recurrence, Sizes, recurrent};
use crate::linalg::Activation;
use crate::memory::{self, DebugUnwrap, area, rolled};
use crate::{Error, Real};

#[inline]
pub(super) const fn sizes(inputs: usize, size: usize) -> Sizes {
    recurrent::sizes(inputs, size, 4, area(2, size))
}

#[inline(never)]
pub(super) fn step<T: Real>(
    out: &mut [T],
    input: &[T],
    parameters: &[T],
    recurrence: &mut Recurrence<'_, T>,
) -> Result<(), Error> {
    let size = out.len();
    let (state, next, working) = recurrence.take(sizes(input.len(), size));
    memory::copy(next, state);
    let (hidden, cell) = next.split_at_mut_checked(size).debug_unwrap();
    let [sums, from_hidden] = recurrent::gate_sums(working, input, hidden, parameters)?;
    rolled(sums.iter_mut().zip(&*from_hidden)).for_each(|(sum, &term)| *sum += term);
    let (gates, rest) = sums.split_at_mut_checked(2 * size).debug_unwrap();
    let (candidate, output_gate) = rest.split_at_mut_checked(size).debug_unwrap();
    Activation::Sigmoid.apply_linked(gates);
    Activation::Tanh.apply_linked(candidate);
    Activation::Sigmoid.apply_linked(output_gate);

    let (input_gate, forget_gate) = gates.split_at_checked(size).debug_unwrap();
    let terms = forget_gate.iter().zip(input_gate.iter().zip(&*candidate));
    rolled(cell.iter_mut().zip(terms)).for_each(|(c, (&f, (&i, &g)))| *c = f * *c + i * g);
    memory::copy(out, cell);
    Activation::Tanh.apply_linked(out);
    rolled(out.iter_mut().zip(&*output_gate)).for_each(|(h, &o)| *h *= o);
    memory::copy(hidden, out);
    Ok(())
}
