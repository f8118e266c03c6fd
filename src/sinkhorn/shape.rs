//! The check of shapes that both solvers share.

use crate::Error;
use crate::error::{check_at_least, check_at_most, check_len};

/// Checks that the matrix suits the marginals, and that they fit a solver's capacity.
pub(super) fn check_shape<E>(
    (name, matrix): (&'static str, &[E]),
    [a, b]: [&[E]; 2],
    [rows, columns]: [usize; 2],
) -> Result<(), Error> {
    for (argument, len, most) in [("a", a.len(), rows), ("b", b.len(), columns)] {
        check_at_least(argument, len, 1)?;
        check_at_most(argument, len, most)?;
    }
    check_len(name, matrix, a.len() * b.len())
}
