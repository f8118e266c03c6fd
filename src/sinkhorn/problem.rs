//! Checks a problem before the solver changes anything.

use super::long_sum::sum_in_parts;
use super::shape::check_shape;
use crate::error::{Domain, Number};
use crate::memory::DebugUnwrap;
use crate::simd::{self, formula};
use crate::{Error, Real};

/// What a matrix argument holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Cost,
    Kernel,
}

/// A problem whose arguments are sound.
pub(super) struct Problem<'a, T> {
    pub(super) form: Form,
    pub(super) matrix: &'a [T],
    pub(super) a: Marginal<'a, T>,
    pub(super) b: Marginal<'a, T>,
    pub(super) epsilon: T,
    pub(super) costs: CostRange<T>,
}

impl<'a, T: Real> Problem<'a, T> {
    pub(super) fn new(
        form: Form,
        matrix: &'a [T],
        [a, b]: [&'a [T]; 2],
        epsilon: T,
        capacity: [usize; 2],
    ) -> Result<Self, Error> {
        check_shape(
            (if form == Form::Cost { "cost" } else { "kernel" }, matrix),
            [a, b],
            capacity,
        )?;
        Domain::Normal.check("epsilon", epsilon)?;
        let (a, b) = (Marginal::new("a", "sum of a", a)?, Marginal::new("b", "sum of b", b)?);
        let costs = CostRange::new(form, matrix)?;
        let ratio = b.mass.peak / a.mass.peak * (b.mass.peaks / a.mass.peaks);
        if (ratio - T::ONE).abs() > T::of(2e-5) {
            return Err(Error::UnequalMass {
                a: Number::new(a.mass.of(T::ONE)),
                b: Number::new(b.mass.of(T::ONE)),
            });
        }
        Ok(Self { form, matrix, a, b, epsilon, costs })
    }
}

/// A sum of weights, kept as the product `peak·peaks`, since the sum itself may overflow.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mass<T> {
    /// The largest weight.
    pub(super) peak: T,
    /// The sum, divided by that weight.
    pub(super) peaks: T,
}

impl<T: Real> Mass<T> {
    /// This share of the sum.
    pub(super) fn of(self, share: T) -> T {
        share * self.peaks * self.peak
    }
}

pub(super) struct Marginal<'a, T> {
    weights: &'a [T],
    pub(super) mass: Mass<T>,
}

impl<'a, T: Real> Marginal<'a, T> {
    fn new(name: &'static str, sum_name: &'static str, weights: &'a [T]) -> Result<Self, Error> {
        let (least, peak) = extremes(weights);
        if least < T::ZERO || peak == T::INFINITY {
            Domain::NonNegative.check_all(name, weights)?;
        }
        Domain::Positive.check(sum_name, peak)?;
        let add = formula!(|[sum], weight, peak| [sum + weight / peak]);
        let peaks = sum_in_parts(weights.len(), |part| {
            simd::sum((weights.get(part).debug_unwrap(), peak), add)
        });
        Ok(Self { weights, mass: Mass { peak, peaks } })
    }

    /// Writes each weight's share of the mass. A share far below any tolerance is raised to a floor,
    /// which keeps the scalings within range.
    pub(super) fn write_shares(&self, out: &mut [T]) {
        simd::map(
            out,
            (self.weights, self.mass.peak, T::ONE / self.mass.peaks),
            formula!(|weight, peak, per_peak| {
                V::select(
                    V::zero().lt(weight),
                    (weight / peak * per_peak).at_least(V::either(1e-12, 1e-60)),
                    V::zero(),
                )
            }),
        );
    }
}

/// The least and greatest finite costs.
#[derive(Clone, Copy)]
pub(super) struct CostRange<T> {
    pub(super) low: T,
    pub(super) high: T,
    /// Whether any pair is forbidden.
    pub(super) has_gaps: bool,
    /// The matrix's largest entry.
    pub(super) peak: T,
}

impl<T: Real> CostRange<T> {
    pub(super) fn new(form: Form, matrix: &[T]) -> Result<Self, Error> {
        let (least, peak) = extremes(matrix);
        if form == Form::Cost {
            if least == -T::INFINITY {
                Domain::Cost.check_all("cost", matrix)?;
            }
            let has_gaps = peak == T::INFINITY;
            let finite =
                formula!(|[most], cost| [V::select(cost.is_finite(), cost, most).at_least(most)]);
            let high = if has_gaps { simd::largest((matrix,), finite) } else { peak };
            return Ok(Self { low: least, high, has_gaps, peak });
        }
        if least < T::ZERO || peak == T::INFINITY {
            Domain::NonNegative.check_all("kernel", matrix)?;
        }
        let has_gaps = least == T::ZERO;
        let positive =
            formula!(|[most], entry| [V::select(V::zero().lt(entry), -entry, most).at_least(most)]);
        let least = if has_gaps { -simd::largest((matrix,), positive) } else { least };
        Ok(Self { low: -peak.ln(), high: -least.ln(), has_gaps, peak })
    }

    /// Half of `high − low`, which cannot overflow.
    pub(super) fn half_span(self) -> T {
        T::of(0.5) * self.high - T::of(0.5) * self.low
    }
}

/// The least and the greatest value. A NaN makes the least −∞.
fn extremes<T: Real>(values: &[T]) -> (T, T) {
    let negated =
        formula!(|[most], x| [V::select(x.eq(x), -x, V::constant(f64::INFINITY)).at_least(most)]);
    (
        -simd::largest((values,), negated),
        simd::largest((values,), formula!(|[most], x| [x.at_least(most)])),
    )
}
