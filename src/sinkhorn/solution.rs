//! Reading a solver's result.

use super::long_sum::long_sum;
use super::problem::Mass;
use super::residual::{column_residual, row_residual};
use super::work::Work;
use crate::error::{Domain, check_len};
use crate::memory::Rows;
use crate::simd::{self, formula};
use crate::{Error, Real};

/// A transport plan, which stays in the solver that found it.
#[derive(Clone, Copy, Debug)]
pub struct Solution<'a, T> {
    kernel: &'a [T],
    rows: Side<'a, T>,
    columns: Side<'a, T>,
    g_low: &'a [T],
    mass: Mass<T>,
    unit: T,
    passes: u32,
}

#[derive(Clone, Copy, Debug)]
struct Side<'a, T> {
    shares: &'a [T],
    potentials: &'a [T],
    scalings: &'a [T],
}

impl<'a, T: Real> Work<'a, T> {
    pub(super) fn into_solution(self) -> Solution<'a, T> {
        Solution {
            kernel: self.kernel,
            rows: Side { shares: self.a, potentials: self.f, scalings: self.u },
            columns: Side { shares: self.b, potentials: self.g_high, scalings: self.v },
            g_low: self.g_low,
            mass: self.state.mass,
            unit: self.state.unit,
            passes: self.state.passes,
        }
    }
}

impl<T: Real> Solution<'_, T> {
    /// Writes the plan, row-major.
    pub fn plan(&self, out: &mut [T]) -> Result<(), Error> {
        check_len("out", out, self.kernel.len())?;
        for (out, (row, u)) in out.rows_mut(self.width()).zip(self.scaled_rows()) {
            let operands = (row, self.columns.scalings, u * self.mass.peaks, self.mass.peak);
            simd::map(out, operands, formula!(|entry, v, u, peak| entry * v * u * peak));
        }
        Ok(())
    }

    /// `Σ plan·cost`, where a pair without mass costs nothing, even at an infinite price.
    pub fn transport_cost(&self, cost: &[T]) -> Result<T, Error> {
        Ok(long_sum(self.costs(cost)?))
    }

    /// Writes each row's part of the [transport cost](Self::transport_cost).
    pub fn row_costs(&self, out: &mut [T], cost: &[T]) -> Result<(), Error> {
        check_len("out", out, self.rows.shares.len())?;
        out.iter_mut().zip(self.costs(cost)?).for_each(|(out, cost)| *out = cost);
        Ok(())
    }

    /// Writes `f` and `g` such that `plan = exp((f + g − cost) / ε)`. They are −∞ at a weight of 0.
    pub fn potentials(&self, f: &mut [T], g: &mut [T]) -> Result<(), Error> {
        check_len("f", f, self.rows.shares.len())?;
        check_len("g", g, self.columns.shares.len())?;
        f.iter_mut().zip(self.row_logs()).for_each(|(f, log)| *f = log * self.epsilon());
        g.iter_mut().zip(self.column_logs()).for_each(|(g, log)| *g = log * self.epsilon());
        Ok(())
    }

    /// Writes `u` and `v` such that `plan = diag(u)·K·diag(v)`, where `K` is the kernel or
    /// `exp(−cost / ε)`. At a small ε they may not fit in `T`, which is an error.
    pub fn scalings(&self, u: &mut [T], v: &mut [T]) -> Result<(), Error> {
        check_len("u", u, self.rows.shares.len())?;
        check_len("v", v, self.columns.shares.len())?;
        // A factor can move freely from `u` to `v`. This one centres both in the type's range.
        let logs =
            self.row_logs().chain(self.column_logs().map(|log| -log)).filter(|log| log.is_finite());
        let (least, most) = logs.fold((T::INFINITY, -T::INFINITY), |(least, most), log| {
            (least.at_most(log), most.at_least(log))
        });
        let centre = T::of(0.5) * least + T::of(0.5) * most;
        Domain::Normal.check("the smallest scaling", (least - centre).exp())?;
        u.iter_mut().zip(self.row_logs()).for_each(|(u, log)| *u = (log - centre).exp());
        v.iter_mut().zip(self.column_logs()).for_each(|(v, log)| *v = (log + centre).exp());
        Ok(())
    }

    /// The L1 distance from the plan's row sums to `a`, as a share of the mass.
    #[must_use]
    pub fn row_residual(&self) -> T {
        let Self { kernel, rows, columns, .. } = self;
        let residual = row_residual(kernel, rows.scalings, columns.scalings, rows.shares);
        debug_assert!(residual.is_ok());
        residual.unwrap_or(T::NAN)
    }

    /// The L1 distance from the plan's column sums to `b`, which is scaled to `a`'s mass, as a share of
    /// that mass.
    #[must_use]
    pub fn column_residual(&self) -> T {
        let Self { kernel, rows, columns, .. } = self;
        let residual = column_residual(kernel, rows.scalings, columns.scalings, columns.shares);
        debug_assert!(residual.is_ok());
        residual.unwrap_or(T::NAN)
    }

    /// The passes over the matrix so far. A pass is one `K·v` and one `Kᵀ·u`.
    #[must_use]
    pub fn passes(&self) -> u32 {
        self.passes
    }

    /// The ε of this plan. The solver starts at a larger one, and reaches yours before it converges.
    #[must_use]
    pub fn epsilon(&self) -> T {
        T::TWO * self.unit
    }

    fn width(&self) -> usize {
        self.columns.shares.len()
    }

    fn scaled_rows(&self) -> impl Iterator<Item = (&[T], T)> {
        self.kernel.rows(self.width()).zip(self.rows.scalings.iter().copied())
    }

    fn costs(&self, cost: &[T]) -> Result<impl Iterator<Item = T>, Error> {
        check_len("cost", cost, self.kernel.len())?;
        let add = formula!(|[sum], entry, v, u, cost| {
            let share = entry * v * u;
            [V::select(share.eq(V::zero()), sum, share.mul_add(cost, sum))]
        });
        let rows = self.scaled_rows().zip(cost.rows(self.width()));
        Ok(rows.map(move |((row, u), cost)| {
            self.mass.of(simd::sum((row, self.columns.scalings, u, cost), add))
        }))
    }

    /// `f / ε`
    fn row_logs(&self) -> impl Iterator<Item = T> {
        let ln_mass = self.mass.peak.ln() + self.mass.peaks.ln();
        self.rows.logs(self.unit).map(move |log| log + ln_mass)
    }

    /// `g / ε`
    fn column_logs(&self) -> impl Iterator<Item = T> {
        self.columns.logs(self.unit).zip(self.g_low).map(|(log, &low)| log + low / self.unit)
    }
}

impl<T: Real> Side<'_, T> {
    fn logs(&self, unit: T) -> impl Iterator<Item = T> {
        let log = move |(&potential, &scaling): (&T, &T)| {
            if scaling > T::ZERO { potential / unit + scaling.ln() } else { -T::INFINITY }
        };
        self.potentials.iter().zip(self.scalings).map(log)
    }
}
