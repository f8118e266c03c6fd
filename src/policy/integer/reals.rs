//! An integer policy behind the calls that take and give floating point. Each conversion scales by a
//! power of two and rounds once, so it too is the same on every target.

use super::{IntegerPolicy, Parts, Step};
use crate::error::{Domain, check_at_least};
use crate::integer::{Output, UNIT_POINT, map};
use crate::memory::{DebugUnwrap, Rows, rolled};
use crate::simd::{self, IntegerKernel, Integers};
use crate::{Error, Real};

impl IntegerPolicy<'_> {
    /// The scratch that [`act_on_reals`](Self::act_on_reals) needs.
    #[inline]
    pub(in crate::policy) fn real_scratch_len(&self) -> usize {
        self.observation_len() + self.state_len.div_ceil(2) + self.action_len() + self.scratch_len()
    }

    #[inline(never)]
    pub(in crate::policy) fn act_on_reals<T: Real>(
        &self,
        action: &mut [T],
        observation: &[T],
        state: &mut [T],
        scratch: &mut [T],
    ) -> Result<(), Error> {
        self.check(action, observation, state)?;
        Domain::Moderate.check_all("observation", observation)?;
        Domain::Finite.check_all("state", state)?;
        check_at_least("scratch", scratch.len(), self.real_scratch_len())?;
        let scratch = simd::words_mut(scratch);
        simd::run_integer(RealStep { policy: self, action, observation, state, scratch })
            .debug_unwrap();
        Ok(())
    }
}

struct RealStep<'s, T> {
    policy: &'s IntegerPolicy<'s>,
    action: &'s mut [T],
    observation: &'s [T],
    state: &'s mut [T],
    scratch: &'s mut [i32],
}

impl<T: Real> IntegerKernel for RealStep<'_, T> {
    type Output = Option<()>;

    #[inline(always)]
    fn run<const N: usize, L: Integers<N>>(self) -> Option<()> {
        let Self { policy, mut scratch, .. } = self;
        let observation = scratch.split_off_mut(..self.observation.len())?;
        let state = scratch.split_off_mut(..self.state.len().div_ceil(2))?;
        let action = scratch.split_off_mut(..self.action.len())?;
        let Parts { inputs, outputs, .. } = Parts::of(policy.words)?;
        let state = simd::halves_mut(state).get_mut(..self.state.len())?;
        let blocks = observation.rows_mut(8).zip(self.observation.rows(8)).zip(inputs.points());
        for ((fixed, values), points) in rolled(blocks) {
            map::<N, _, _>(fixed, values, |value, lane| to_fixed(value, points[lane % 8]));
        }
        map::<N, _, _>(state, self.state, |value, _| {
            let value = value.at_least(-T::ONE).at_most(T::of(32_767.0 / 32_768.0));
            to_fixed(value, UNIT_POINT as i32) as i16
        });

        Step { policy, action, observation, state, scratch }.run::<N, L>()?;

        map::<N, _, _>(self.state, state, |fixed, _| to_real(fixed.into(), UNIT_POINT as i32));
        let point =
            |index: usize| outputs.get(index).map_or(0, |output| Output::read(output).point);
        map::<1, _, _>(self.action, action, |fixed, index| to_real(fixed, point(index)));
        Some(())
    }
}

#[inline(always)]
fn power_of_two<T: Real>(exponent: i32) -> T {
    T::from_bits(T::EXPONENT_BIAS.wrapping_add_signed(exponent.into()) << T::FRACTION_BITS)
}

#[inline(always)]
fn to_fixed<T: Real>(value: T, point: i32) -> i32 {
    simd::round_to_word(value * power_of_two(point))
}

#[inline(always)]
fn to_real<T: Real>(fixed: i32, point: i32) -> T {
    (if T::IS_F32 { T::from_f32(fixed as f32) } else { T::of(fixed.into()) }) * power_of_two(-point)
}
