//! The gated recurrent unit (Cho et al., 2014), as `nn.GRU` computes it.
//!
//! ```text
//! r = σ(Wᵣx + Uᵣh)    z = σ(W_z·x + U_z·h)    n = tanh(Wₙx + r·Uₙh)    h′ = (1 − z)·n + z·h
//! ```

use super::{Sizes, recurrent};
use crate::linalg::Activation;
use crate::memory::{self, DebugUnwrap, rolled};
use crate::{Error, Real};

#[inline]
pub(super) const fn sizes(inputs: usize, size: usize) -> Sizes {
    recurrent::sizes(inputs, size, 3, size)
}

pub(super) fn step<T: Real>(
    out: &mut [T],
    input: &[T],
    parameters: &[T],
    hidden: &mut [T],
    working: &mut [T],
) -> Result<(), Error> {
    let size = hidden.len();
    let [from_input, from_hidden] = recurrent::gate_sums(working, input, hidden, parameters)?;
    let (gates, new) = from_input.split_at_mut_checked(2 * size).debug_unwrap();
    recurrent::add(gates, from_hidden);
    Activation::Sigmoid.apply_linked(gates);
    let (reset, update) = gates.split_at_checked(size).debug_unwrap();

    let recalled = from_hidden.get(2 * size..).debug_unwrap();
    rolled(new.iter_mut().zip(reset.iter().zip(recalled))).for_each(|(n, (&r, &h))| *n += r * h);
    Activation::Tanh.apply_linked(new);
    rolled(hidden.iter_mut().zip(new.iter().zip(update)))
        .for_each(|(h, (&n, &z))| *h = n + z * (*h - n));
    memory::copy(out, hidden);
    Ok(())
}
