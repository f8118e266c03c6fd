//! Newton's direction in integers.
//!
//! The curvature is the Laplacian of a graph that links columns through the rows they share, plus a
//! leak at each column for damping. Eliminating a column only ever adds to links and leaks, so no
//! precision is lost to cancellation, and no sum can pass the total mass.

use super::arithmetic::{Divisor, WHOLE, times, times_carrying};
use super::work::{STEP_BITS, Work};
use crate::memory::{DebugUnwrap, Rows};

/// log₂ e, with the fraction bits of a step.
const LOG2_E: i64 = 378_194;
const X_LIMIT: i64 = 1 << (STEP_BITS + 12);
/// With more columns, eliminating one passes so little to each of the others that rounding down would
/// drop much of it. What one product drops is then carried into the next.
const MOST_ROUGH_COLUMNS: usize = 64;

impl Work<'_> {
    /// Leaves the direction in `x`, in halvings.
    pub(super) fn newton_direction(&mut self) {
        self.link_columns();
        for ((x, leak), (&b, &c)) in
            self.x.iter_mut().zip(self.leaks.iter_mut()).zip(self.b.iter().zip(&*self.c))
        {
            (*x, *leak) = (i64::from(b) - i64::from(c), times(c, self.state.error / 8) + 8);
        }
        self.eliminate();
        self.substitute();
    }

    /// Sets the link from each column to each later one.
    fn link_columns(&mut self) {
        let width = self.b.len();
        self.links.fill(0);
        for (shares, &a) in self.shares.rows(width).zip(&*self.a) {
            for (column, (links, &share)) in self.links.rows_mut(width).zip(shares).enumerate() {
                let later = shares.get(column + 1..).debug_unwrap();
                add_multiple(after(links, column), later, times(share, a), width);
            }
        }
    }

    /// Removes each column in turn. Its links become shares of its total, and its `x` becomes the
    /// part of the answer that does not depend on later columns.
    fn eliminate(&mut self) {
        let width = self.b.len();
        let (mut rows, mut leaks, mut xs) = (&mut *self.links, &mut *self.leaks, &mut *self.x);
        for column in 0..width {
            let own = (
                rows.split_off_mut(..width),
                leaks.split_off_first_mut(),
                xs.split_off_first_mut(),
            );
            debug_assert!(matches!(own, (Some(_), Some(_), Some(_))));
            let (Some(links), Some(&mut leak), Some(x)) = own else { return };
            let mut links = after(links, column);
            let total = links.iter().fold(u64::from(leak), |total, &link| total + u64::from(link));
            let per_total = Divisor::new(total);
            let (mut x_carry, mut leak_carry) = (0, 0);
            for (offset, (other_links, (other_leak, other_x))) in
                rows.rows_mut(width).zip(leaks.iter_mut().zip(xs.iter_mut())).enumerate()
            {
                let Some(link) = links.split_off_first_mut().filter(|link| **link > 0) else {
                    continue;
                };
                *link = per_total.share((*link).into());
                add_multiple(after(other_links, column + 1 + offset), links, *link, width);
                let moved = *x * i64::from(*link) + x_carry;
                *other_x += moved >> 31;
                if width > MOST_ROUGH_COLUMNS {
                    x_carry = moved & i64::from(WHOLE - 1);
                    *other_leak += times_carrying(leak, *link, &mut leak_carry);
                } else {
                    *other_leak += times(leak, *link);
                }
            }
            *x = (*x * LOG2_E).checked_div(total as i64).debug_unwrap().clamp(-X_LIMIT, X_LIMIT);
        }
    }

    fn substitute(&mut self) {
        let width = self.b.len();
        for column in (0..width).rev() {
            let links = self.links.get_mut(column * width..).debug_unwrap();
            let [x, later @ ..] = self.x.get_mut(column..).debug_unwrap() else { return };
            let pull: i64 = after(links, column)
                .iter()
                .zip(later)
                .map(|(&share, x)| i64::from(share) * *x)
                .sum();
            *x = (*x + (pull >> 31)).clamp(-X_LIMIT, X_LIMIT);
        }
    }
}

fn after(links: &mut [u32], column: usize) -> &mut [u32] {
    links.get_mut(column + 1..).debug_unwrap()
}

fn add_multiple(sums: &mut [u32], terms: &[u32], factor: u32, width: usize) {
    debug_assert_eq!(sums.len(), terms.len());
    if width > MOST_ROUGH_COLUMNS {
        let mut carry = 0;
        for (sum, &term) in sums.iter_mut().zip(terms) {
            *sum += times_carrying(term, factor, &mut carry);
        }
    } else if factor > 0 {
        sums.iter_mut()
            .zip(terms)
            .filter(|(_, term)| **term > 0)
            .for_each(|(sum, &term)| *sum += times(term, factor));
    }
}
