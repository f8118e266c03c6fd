//! The optimal-transport imitation reward of ROT, OTR and TemporalOT.

use super::options::Options;
use super::problem::{Form, Problem};
use super::solution::Solution;
use super::work::Work;
use crate::error::{Domain, check_at_least, check_at_most, count_rows};
use crate::memory::DebugUnwrap;
use crate::{Error, Real, simd};

/// The settings of [`imitation_rewards`](super::Sinkhorn::imitation_rewards).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Imitation<T> {
    /// 0.01 by default, which suits a [cosine](super::cost::cosine) cost.
    pub epsilon: T,
    /// 1 by default, at which the rewards sum to minus the transport cost.
    pub scale: T,
    /// For the solver.
    pub options: Options,
}

impl<T: Real> Default for Imitation<T> {
    fn default() -> Self {
        Self { epsilon: T::of(0.01), scale: T::ONE, options: Options::default() }
    }
}

impl<T: Real> Imitation<T> {
    /// The rows and columns of `cost`, if a solver of this capacity can take it.
    pub(super) fn check(
        &self,
        rewards: &[T],
        cost: &[T],
        [most_rows, most_columns]: [usize; 2],
    ) -> Result<[usize; 2], Error> {
        Domain::Finite.check("scale", self.scale)?;
        check_at_least("rewards", rewards.len(), 1)?;
        check_at_most("rewards", rewards.len(), most_rows)?;
        let columns = count_rows("cost", cost, rewards.len())?;
        check_at_most("the demonstration's length", columns, most_columns)?;
        Ok([rewards.len(), columns])
    }

    /// `spare` takes the uniform weights of the rows, and of the columns.
    pub(super) fn reward<'s>(
        &self,
        rewards: &mut [T],
        cost: &[T],
        work: Work<'s, T>,
        [a, b]: [&mut [T]; 2],
    ) -> Result<Solution<'s, T>, Error> {
        let shape @ [rows, columns] = [work.a.len(), work.b.len()];
        let (a, b) = (a.get_mut(..rows).debug_unwrap(), b.get_mut(..columns).debug_unwrap());
        a.fill(T::ONE / T::from_count(rows));
        b.fill(T::ONE / T::from_count(columns));
        let problem = Problem::new(Form::Cost, cost, [a, b], self.epsilon, shape)?;
        let solution = work.solve(&problem, &self.options)?;
        solution.row_costs(rewards, cost)?;
        simd::scale(rewards, -self.scale);
        Ok(solution)
    }
}
