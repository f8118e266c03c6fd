//! From logits to probabilities, or to their logarithms if `LOG`.

use crate::error::{check_len, count_rows};
use crate::math::exponential::{exp, exp_or_libm};
use crate::math::logarithm::ln;
use crate::memory::{DebugUnwrap, Rows};
use crate::simd::{
    self, Formula, Lanes, Lanewise, Register, Scalar, formula, max_on, sum_and_map_on, sum_on,
    sweep_on,
};
use crate::{Error, Real};

const SHORT_ROW: usize = 256;
/// Rows of up to this many columns go side by side, if there are at least [`LEAST_ROWS`].
const MOST_ACROSS: usize = 12;
const LEAST_ROWS: usize = 16;

pub(super) fn forward<T: Real, const LOG: bool>(
    out: &mut [T],
    logits: &[T],
    columns: usize,
) -> Result<(), Error> {
    count_rows("logits", logits, columns)?;
    check_len("out", out, logits.len())?;
    let all_masked = |row: &[T]| row.iter().all(|&logit| logit == -T::INFINITY);
    if let Some(row) = logits.rows(columns).position(all_masked) {
        return Err(Error::AllMasked { argument: "logits", row });
    }
    let batch_of_short_rows = columns <= MOST_ACROSS && logits.len() >= LEAST_ROWS * columns;
    simd::for_row_groups(out, logits, columns, |out, logits| {
        if simd::HAS_VECTORS && batch_of_short_rows {
            across_rows::<T, LOG>(out, logits, columns);
        } else {
            simd::run_lanewise(columns, AlongRows::<T, LOG> { out, logits, columns });
        }
    });
    Ok(())
}

/// Takes one row at a time.
struct AlongRows<'a, T, const LOG: bool> {
    out: &'a mut [T],
    logits: &'a [T],
    columns: usize,
}

impl<T: Real, const LOG: bool> Lanewise<T> for AlongRows<'_, T, LOG> {
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        debug_assert_eq!(self.out.len(), self.logits.len());
        for (out, row) in self.out.rows_mut(self.columns).zip(self.logits.rows(self.columns)) {
            let most = max_on::<V>(row);
            // A sweep takes `exp` in blocks, and on threads. Only a short row gains more by one pass fewer.
            let fused = (V::WIDTH > 1 || V::ON_FPU_CHIP) && row.len() < SHORT_ROW;
            let total = if fused {
                sum_and_map_on::<V, 2>(out, (row, most), Term::<LOG>)
            } else {
                simd::map_costly(out, (row, most), formula!(|x, most| exp_or_libm(x - most)));
                sum_on::<V, 1>((&*out,), formula!(|[sum], x| [sum + x]))
            };
            let [Scalar(norm)] = Norm::<LOG>.apply([Scalar(total)], []);
            if LOG && !fused {
                sweep_on::<V, 1, 3>(
                    [out],
                    (row, most, norm),
                    formula!(|x, most, norm| x - most - norm),
                );
            } else {
                sweep_on::<V, 1, 1>([out], (norm,), Normalize::<LOG>);
            }
        }
    }
}

/// Gives each row a lane, for rows that would each leave most of a register empty.
#[inline(never)]
fn across_rows<T: Real, const LOG: bool>(out: &mut [T], logits: &[T], columns: usize) {
    const BAND: usize = 64;
    debug_assert!(out.len() == logits.len() && columns <= MOST_ACROSS);
    let mut table = [T::ZERO; BAND * MOST_ACROSS];
    for (out, logits) in out.rows_mut(BAND * columns).zip(logits.rows(BAND * columns)) {
        let rows = logits.len().checked_div(columns).debug_unwrap();
        let table = table.get_mut(..logits.len()).debug_unwrap();
        simd::transpose(table, logits, rows);
        let (mut most, mut totals) = ([-T::INFINITY; BAND], [T::ZERO; BAND]);
        let [most, totals] = [&mut most, &mut totals].map(|all| all.get_mut(..rows).debug_unwrap());
        for column in table.rows(rows) {
            simd::sweep([&mut *most], (column,), formula!(|[most], x| [most.at_least(x)]));
        }
        for column in table.rows_mut(rows) {
            simd::sweep([&mut *totals, column], (&*most,), Term::<LOG>);
        }
        simd::sweep([&mut *totals], (), Norm::<LOG>);
        for column in table.rows_mut(rows) {
            simd::sweep([column], (&*totals,), Normalize::<LOG>);
        }
        simd::transpose(out, table, columns);
    }
}

/// Adds a logit's weight to its row's total, and keeps the weight or its logarithm.
#[derive(Clone, Copy)]
struct Term<const LOG: bool>;

impl<const LOG: bool> Formula<2, 2> for Term<LOG> {
    #[inline(always)]
    fn apply<V: Lanes>(self, [total, _]: [V; 2], [logit, most]: [V; 2]) -> [V; 2] {
        let weight = exp(logit - most);
        [total + weight, if LOG { logit - most } else { weight }]
    }
}

/// The form that writes over the logit.
impl<const LOG: bool> Formula<2, 1> for Term<LOG> {
    #[inline(always)]
    fn apply<V: Lanes>(self, [total, logit]: [V; 2], [most]: [V; 1]) -> [V; 2] {
        self.apply([total, logit], [logit, most])
    }
}

/// Turns a row's total into the operand of [`Normalize`].
#[derive(Clone, Copy)]
struct Norm<const LOG: bool>;

impl<const LOG: bool> Formula<1, 0> for Norm<LOG> {
    #[inline(always)]
    fn apply<V: Lanes>(self, [total]: [V; 1], []: [V; 0]) -> [V; 1] {
        [if LOG { ln(total) } else { V::one() / total }]
    }
}

/// Turns what [`Term`] kept into the result.
#[derive(Clone, Copy)]
struct Normalize<const LOG: bool>;

impl<const LOG: bool> Formula<1, 1> for Normalize<LOG> {
    #[inline(always)]
    fn apply<V: Lanes>(self, [kept]: [V; 1], [norm]: [V; 1]) -> [V; 1] {
        [if LOG { kept - norm } else { kept * norm }]
    }
}
