//! Checks an integer problem before the solver changes anything.

use super::arithmetic::{LN_2, MOST_ROUGH_TERMS, POWER_BITS, log2};
use crate::Error;
use crate::error::{Domain, Number, check_at_most};
use crate::memory::{DebugUnwrap, Rows};
use crate::sinkhorn::shape::check_shape;

/// 1 in Q16.16.
pub const ONE: i32 = 1 << 16;
/// The cost of a pair that may carry no mass.
pub const FORBIDDEN: i32 = i32::MAX;

/// Inside the solver, costs and potentials have this many more fraction bits, so that even the
/// smallest ε divides finely. A cost then takes 52 bits.
const EXTRA_BITS: u32 = 20;

/// A problem whose arguments are sound.
pub(super) struct Problem<'a> {
    pub(super) matrix: &'a [i32],
    pub(super) a: Marginal<'a>,
    pub(super) b: Marginal<'a>,
    is_kernel: bool,
    /// The cost that halves an entry of the kernel: ε·ln 2.
    pub(super) halving: i64,
    /// The greatest cost minus the least, among the pairs that may carry mass.
    pub(super) span: i64,
}

impl<'a> Problem<'a> {
    /// Without an `epsilon`, the matrix is a kernel.
    pub(super) fn new(
        matrix: &'a [i32],
        [a, b]: [&'a [i32]; 2],
        epsilon: Option<i32>,
        capacity: [usize; 2],
    ) -> Result<Self, Error> {
        check_shape((if epsilon.is_some() { "cost" } else { "kernel" }, matrix), [a, b], capacity)?;
        let halving = match epsilon {
            Some(epsilon) => {
                ((check_positive("epsilon", epsilon)? * (LN_2 >> 30)) >> (32 - EXTRA_BITS)) as i64
            }
            None => check_non_negative("kernel", matrix).map(|()| 1 << POWER_BITS)?,
        };
        let steps = (a.len() + b.len()) as u32;
        let (a, b) = (Marginal::new("a", "sum of a", a)?, Marginal::new("b", "sum of b", b)?);
        if a.mass.abs_diff(b.mass) > steps + a.mass / 50_000 {
            return Err(Error::UnequalMass {
                a: Number::Fixed(a.mass as i32),
                b: Number::Fixed(b.mass as i32),
            });
        }
        let mut problem = Self { matrix, a, b, is_kernel: epsilon.is_none(), halving, span: 0 };
        problem.span = problem.survey()?;
        Ok(problem)
    }

    /// The cost that an entry of the matrix stands for, unless it is forbidden.
    #[inline(always)]
    pub(super) fn cost(&self, entry: i32) -> Option<i64> {
        match self.is_kernel {
            true => (entry != 0).then(|| -i64::from(log2(entry as u32))),
            false => (entry != FORBIDDEN).then(|| i64::from(entry) << EXTRA_BITS),
        }
    }

    /// Tells, nearly always, a changed problem from the same one.
    pub(super) fn fingerprint(&self) -> u32 {
        let values = [self.matrix, self.a.weights, self.b.weights].into_iter().flatten();
        values.fold(self.halving as u32, |hash, &value| {
            hash.wrapping_mul(31).wrapping_add(value as u32)
        })
    }

    /// Finds the span of the costs, and any weight that has nowhere to go.
    fn survey(&self) -> Result<i64, Error> {
        let (a, b) = (self.a.weights, self.b.weights);
        let closed = if self.is_kernel { 0 } else { FORBIDDEN };
        let open =
            |(&entry, &weight): (&i32, &i32)| (weight > 0 && entry != closed).then_some(entry);
        let (mut least, mut most) = (i32::MAX, i32::MIN);
        for (index, (row, _)) in
            self.matrix.rows(b.len()).zip(a).enumerate().filter(|(_, (_, a))| **a > 0)
        {
            let mut entries = row.iter().zip(b).filter_map(open).peekable();
            entries.peek().ok_or(Error::Stranded { argument: "a", index })?;
            entries.for_each(|entry| (least, most) = (least.min(entry), most.max(entry)));
        }
        for (index, _) in b.iter().enumerate().filter(|(_, b)| **b > 0) {
            let column = self.matrix.rows(b.len()).filter_map(|row| row.get(index));
            column.zip(a).find_map(open).ok_or(Error::Stranded { argument: "b", index })?;
        }
        Ok((self.cost(most).debug_unwrap() - self.cost(least).debug_unwrap()).abs())
    }
}

pub(super) struct Marginal<'a> {
    weights: &'a [i32],
    pub(super) mass: u32,
}

impl<'a> Marginal<'a> {
    fn new(name: &'static str, sum_name: &'static str, weights: &'a [i32]) -> Result<Self, Error> {
        check_non_negative(name, weights)?;
        let mass = weights.iter().fold(0_usize, |sum, &weight| sum.saturating_add(weight as usize));
        check_at_most(sum_name, mass, i32::MAX as usize)?;
        check_positive(sum_name, mass as i32)?;
        Ok(Self { weights, mass: mass as u32 })
    }

    /// Writes each weight's share of the mass in Q31. Only a weight of 0 has a share of 0.
    pub(super) fn write_shares(&self, out: &mut [u32]) {
        debug_assert_eq!(out.len(), self.weights.len());
        let (mass, mut remainder) = (u64::from(self.mass), 0);
        for (out, &weight) in out.iter_mut().zip(self.weights) {
            let scaled = ((weight as u64) << 31) + remainder;
            *out = scaled.checked_div(mass).debug_unwrap() as u32;
            // Many shares, each rounded down, would fall short of the whole.
            if self.weights.len() > MOST_ROUGH_TERMS {
                remainder = scaled - u64::from(*out) * mass;
            }
        }
    }
}

pub(super) fn check_positive(argument: &'static str, value: i32) -> Result<u64, Error> {
    if value > 0 {
        Ok(value as u64)
    } else {
        Err(Error::Value { argument, expected: Domain::Positive, found: Number::Fixed(value) })
    }
}

fn check_non_negative(argument: &'static str, values: &[i32]) -> Result<(), Error> {
    let negative = values.iter().find(|&&value| value < 0);
    negative.map_or(Ok(()), |&value| {
        Err(Error::Value { argument, expected: Domain::NonNegative, found: Number::Fixed(value) })
    })
}
