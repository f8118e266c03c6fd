//! The gated recurrent unit (Cho et al., 2014), as `nn.GRU` computes it.
//!
//! ```text
//! r = σ(Wᵣx + Uᵣh)    z = σ(W_z·x + U_z·h)    n = tanh(Wₙx + r·Uₙh)    h′ = (1 − z)·n + z·h
//! ```

use super::{Recurrence, Sizes, recurrent};
use crate::math::lanewise::{sigmoid, tanh};
use crate::memory::DebugUnwrap;
use crate::simd::{self, formula};
use crate::{Error, Real};

#[inline]
pub(super) const fn sizes(inputs: usize, size: usize) -> Sizes {
    recurrent::sizes(inputs, size, 3, size)
}

#[inline(never)]
pub(super) fn step<T: Real>(
    out: &mut [T],
    input: &[T],
    parameters: &[T],
    recurrence: &mut Recurrence<'_, T>,
) -> Result<(), Error> {
    let size = out.len();
    let (hidden, next, working) = recurrence.take(sizes(input.len(), size));
    let [from_input, from_hidden] = recurrent::gate_sums(working, input, hidden, parameters)?;
    let (gates, new) = from_input.split_at_mut_checked(2 * size).debug_unwrap();
    let (hidden_gates, recalled) = from_hidden.split_at_checked(2 * size).debug_unwrap();
    simd::sweep_costly([gates], (hidden_gates,), formula!(|[wx], uh| [sigmoid(wx + uh)]));
    let (reset, update) = gates.split_at_checked(size).debug_unwrap();
    simd::sweep_costly(
        [out, next],
        (&*new, recalled, reset, update, hidden),
        formula!(|[_, _], wx, uh, r, z, h| {
            let n = tanh(wx + r * uh);
            [n + z * (h - n); 2]
        }),
    );
    Ok(())
}
