//! The optimal-transport imitation reward of ROT, OTR and TemporalOT.

use super::options::Options;
use super::solution::Solution;
use super::solver::Sinkhorn;
use crate::error::{Domain, check_at_least, check_at_most, count_rows};
use crate::memory::DebugUnwrap;
use crate::{Error, Real, simd};

/// The settings of [`Sinkhorn::imitation_rewards`].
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

impl<T: Real, const ROWS: usize, const COLS: usize> Sinkhorn<T, ROWS, COLS> {
    /// Matches a rollout to a demonstration with uniform weights, and rewards step `i` of the rollout
    /// with `−scale·Σⱼ planᵢⱼ·costᵢⱼ`. `cost` has a row for each reward.
    ///
    /// For padded rollouts, call [`solve`](Self::solve) with weights of 0, then [`Solution::row_costs`].
    pub fn imitation_rewards(
        &mut self,
        rewards: &mut [T],
        cost: &[T],
        settings: &Imitation<T>,
    ) -> Result<Solution<'_, T>, Error> {
        Domain::Finite.check("scale", settings.scale)?;
        check_at_least("rewards", rewards.len(), 1)?;
        check_at_most("rewards", rewards.len(), ROWS)?;
        let (rows, columns) = (rewards.len(), count_rows("cost", cost, rewards.len())?);
        check_at_most("the demonstration's length", columns, COLS)?;
        let (a, b) =
            ([T::ONE / T::from_count(rows); ROWS], [T::ONE / T::from_count(columns); COLS]);
        let (a, b) = (a.get(..rows).debug_unwrap(), b.get(..columns).debug_unwrap());
        let solution = self.solve(cost, a, b, settings.epsilon, &settings.options)?;
        solution.row_costs(rewards, cost)?;
        simd::scale(rewards, -settings.scale);
        Ok(solution)
    }
}
