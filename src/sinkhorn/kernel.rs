//! Builds the kernel from the costs and the potentials, so that no row or column underflows.

use super::problem::{CostRange, Form, Problem};
use super::work::Work;
use crate::math::lanewise::{exp, ln};
use crate::memory::Rows;
use crate::simd::{self, Kernel, Lanes, Vector, exact_sum, formula, largest_on, sweep_on};
use crate::{Real, memory};

/// Costs that span at most this many ε need no potentials.
pub(super) const PLAIN_SPAN: f64 = 30.0;

impl<T: Real> Work<'_, T> {
    /// Builds the kernel for column potentials of 0, and costs that span at most [`PLAIN_SPAN`].
    pub(super) fn plain_kernel(&mut self, problem: &Problem<'_, T>) {
        let (CostRange { low, peak, .. }, unit, half) =
            (problem.costs, self.state.unit, T::of(0.5));
        self.f.fill(half * low);
        if problem.form == Form::Kernel && unit == half {
            simd::map(self.kernel, (problem.matrix, peak), formula!(|entry, peak| entry / peak));
        } else if problem.form == Form::Kernel {
            self.load_costs(problem.matrix);
            self.exponentiate();
        } else {
            let operands = (problem.matrix, half * low, T::ONE / unit);
            simd::map_costly(
                self.kernel,
                operands,
                formula!(|cost, f, scale| exp(cost.mul_add(V::constant(-0.5), f) * scale)),
            );
        }
    }

    /// Moves `v / b` into `g`, so that `v` may start again from `b`.
    pub(super) fn absorb(&mut self) {
        simd::sweep_costly(
            [&mut *self.g_high, &mut *self.g_low],
            (&*self.v, &*self.b, self.state.unit),
            formula!(|[high, low], v, b, unit| raised([high, low], ln(v) - ln(b), b, unit)),
        );
    }

    /// Moves `g` as far as a step of `fraction·x` in `ln v` would.
    pub(super) fn move_potentials(&mut self, fraction: T) {
        simd::sweep_costly(
            [&mut *self.g_high, &mut *self.g_low],
            (&*self.x, fraction, &*self.b, self.state.unit),
            formula!(|[high, low], x, fraction, b, unit| raised(
                [high, low],
                x * fraction,
                b,
                unit
            )),
        );
    }

    /// Builds the kernel for the present potentials and ε.
    pub(super) fn rebuild(&mut self, matrix: &[T]) {
        self.load_costs(matrix);
        self.exponentiate();
        memory::copy(self.v, self.b);
    }

    /// Whether the potentials prove that no plan comes within `slack` of the marginals: their dual
    /// value is then above the cost of every plan that could exist.
    pub(super) fn proves_infeasible(&self, slack: T) -> bool {
        let weighted = formula!(|[sum], weight, x| [V::select(
            V::zero().lt(weight),
            x.mul_add(weight, sum),
            sum
        )]);
        let size = formula!(|[most], weight, x| [
            V::select(V::zero().lt(weight), x.abs(), most).at_least(most)
        ]);
        let (rows, columns) = ((&*self.a, &*self.f), (&*self.b, &*self.g_high));
        let dual = simd::sum(rows, weighted) + simd::sum(columns, weighted);
        dual - self.state.ceiling
            > slack * (simd::largest(rows, size) + simd::largest(columns, size))
    }

    /// Fills the kernel's buffer with half of each cost.
    pub(super) fn load_costs(&mut self, matrix: &[T]) {
        match self.state.form {
            Form::Cost => {
                simd::map(self.kernel, (matrix,), formula!(|cost| cost * V::constant(0.5)))
            }
            Form::Kernel => simd::map_costly(
                self.kernel,
                (matrix,),
                formula!(|entry| ln(entry) * V::constant(-0.5)),
            ),
        }
    }

    /// Turns loaded costs into the kernel, with `f` such that each row's largest entry is 1.
    pub(super) fn exponentiate(&mut self) {
        simd::run(Reduce(self));
        simd::sweep_costly(
            [&mut *self.kernel],
            (T::ONE / self.state.unit,),
            formula!(|[gain], scale| {
                // Entries that cannot matter become 0, well before they would be slow subnormals.
                let (power, least) = (gain * scale, V::either(-64.0, -300.0));
                let matters = least.lt(power);
                [V::select(matters, exp(V::select(matters, power, V::zero())), V::zero())]
            }),
        );
    }
}

/// `g + steps·unit` as a high and a low part, by TwoSum. It is −∞ in a column whose weight `b` is 0.
#[inline(always)]
fn raised<V: Lanes>([high, low]: [V; 2], steps: V, b: V, unit: V) -> [V; 2] {
    let (sum, lost) = exact_sum(high, steps.mul_add(unit, low));
    // Costs are added to the low part. If it grew past this, small ones would be rounded away.
    let most = unit * V::either(1e3, 1e6);
    let used = V::zero().lt(b);
    [
        V::select(used, sum, V::constant(f64::NEG_INFINITY)),
        V::select(used, lost.at_least(-most).at_most(most), V::zero()),
    ]
}

/// `max(g − cost)` over a row of loaded costs.
#[inline(always)]
pub(super) fn best_gain<V: Vector>(row: &[V::Scalar], g: &[V::Scalar]) -> V::Scalar {
    largest_on::<V, 2>((row, g), formula!(|[most], cost, g| [(g - cost).at_least(most)]))
}

/// Turns loaded costs into `f + g − cost`, which is 0 at best in each row. It is not a number, or −∞,
/// where no mass may go.
struct Reduce<'w, 'a, T>(&'w mut Work<'a, T>);

impl<T: Real> Kernel<T> for Reduce<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<Scalar = T>>(self) {
        let Work { kernel, f, g_high, g_low, .. } = self.0;
        for (row, f) in kernel.rows_mut(g_high.len()).zip(f.iter_mut()) {
            let rough = best_gain::<V>(row, g_high);
            sweep_on::<V, 1, 3>(
                [&mut *row],
                (&**g_high, &**g_low, rough),
                formula!(|[cost], high, low, rough| {
                    // TwoSum keeps a small cost that a large potential would round away.
                    let (gain, lost) = exact_sum(high, -cost);
                    [(gain - rough) + (lost + low)]
                }),
            );
            let rest = simd::max_on::<V>(row);
            sweep_on::<V, 1, 1>([row], (rest,), formula!(|[gain], rest| [gain - rest]));
            *f = -(rough + rest);
        }
    }
}
