//! A small network that corrects a policy's action.

use super::{Bounds, Continuous, Head, Policy};
use crate::error::{check_len, require};
use crate::memory::{self, max, rolled};
use crate::nn::{Acting, Network};
use crate::normalizer::Scaling;
use crate::{Error, Real};

/// The parts of the correcting policy, which cannot lie whole inside the one that it corrects.
#[derive(Clone, Copy, Debug)]
pub(super) struct Residual<'a, T> {
    network: (Network<'a>, Acting),
    weights: &'a [T],
    scaling: Option<Scaling<'a, T>>,
    /// The range of the correction.
    reach: Bounds<'a, T>,
    /// The range of the corrected action.
    bounds: Bounds<'a, T>,
}

impl<'a, T: Real, Actions: Copy + Into<Head<'a, T>>> Policy<'a, T, Actions> {
    /// This policy, with the action of `correction` added to its own. `correction` is a squashed policy,
    /// which sees the observation and then this policy's action. It takes no action out of `bounds`.
    pub fn with_residual<Other: Copy + Into<Head<'a, T>>>(
        self,
        correction: &Policy<'a, T, Other>,
        bounds: Bounds<'a, T>,
    ) -> Result<Self, Error> {
        self.check_correctable()?;
        correction.check_real()?;
        let Policy { network, needs, weights, scaling, mean_limit, rescale, .. } = *correction;
        let (Head::Continuous(Continuous::Squashed(reach)), None, None, 0) =
            (correction.head(), mean_limit, rescale, needs.state)
        else {
            let reason = "it must be squashed, with no clamp, scale or recurrent layer";
            return Err(Error::Unsuitable { argument: "correction", reason });
        };
        check_len("correction", reach.low(), self.action_len())?;
        check_len("bounds", bounds.low(), self.action_len())?;
        let fits = network.inputs == memory::sum(&[self.observation_len(), self.action_len()]);
        require(fits, "correction", "its inputs must be an observation and an action")?;
        let residual = Residual { network: (network, needs), weights, scaling, reach, bounds };
        Ok(self.carrying(Some(residual)))
    }

    /// The [correction and bounds](Self::with_residual) of an adapted policy. The methods that show layers,
    /// weights, a scaling or a head describe the policy under them.
    #[must_use]
    pub fn residual(&self) -> Option<(Policy<'a, T>, Bounds<'a, T>)> {
        self.correction().map(|residual| (residual.policy(), residual.bounds))
    }

    /// The policy as it was before it was adapted.
    #[must_use]
    pub fn without_residual(self) -> Self {
        self.carrying(None)
    }

    pub(crate) fn check_correctable(&self) -> Result<(), Error> {
        let reason = "it is adapted already; adapt its original, and restore the checkpoint";
        require(self.correction().is_none(), "policy", reason)?;
        require(cfg!(feature = "residual"), "policy", "this build lacks the `residual` feature")?;
        let reason = "a residual corrects only continuous actions";
        require(!matches!(self.head(), Head::Discrete), "policy", reason)
    }

    #[inline]
    pub(super) fn check_unadapted(&self) -> Result<(), Error> {
        let reason = "it is adapted, and its residual would be lost; use its original";
        require(self.correction().is_none(), "policy", reason)
    }

    /// A number that tells two policies apart, and is the same in either precision.
    pub(crate) fn fingerprint(&self) -> u64 {
        let scaling = self.scaling.iter().flat_map(Scaling::columns).flatten();
        let rescale = self.rescale.iter().flatten().flat_map(|values| values.iter());
        let reals = self.weights.iter().chain(rescale).copied().chain(scaling);
        let words = reals.map(|value| value.to_f32().to_bits());
        let words = words.chain(self.integers().iter().map(|word| word.cast_unsigned()));
        rolled(words).fold(0, |sum, word| sum.wrapping_mul(31).wrapping_add(word.into()))
    }

    // Without the feature there is no such field, so acting takes no flash for it.

    #[inline(always)]
    pub(super) fn correction(&self) -> Option<&Residual<'a, T>> {
        #[cfg(feature = "residual")]
        return self.residual.as_ref();
        #[cfg(not(feature = "residual"))]
        None
    }

    fn carrying(self, _residual: Option<Residual<'a, T>>) -> Self {
        #[cfg(feature = "residual")]
        return Self { residual: _residual, ..self };
        #[cfg(not(feature = "residual"))]
        self
    }
}

impl<'a, T: Real> Residual<'a, T> {
    fn policy(&self) -> Policy<'a, T> {
        let ((network, needs), head) = (self.network, Continuous::Squashed(self.reach).into());
        Policy::checked(network, needs, self.weights, head, self.scaling)
    }

    /// Its input, its correction, and what it and a policy that needs `other` work in.
    fn lens(&self, other: usize) -> [usize; 3] {
        let (network, needs) = self.network;
        [network.inputs, self.reach.low().len(), max(needs.scratch_len(), other)]
    }

    pub(super) fn scratch_len(&self, other: usize) -> usize {
        memory::sum(&self.lens(other))
    }

    /// Lets `act` write the action in scratch of `len`, and corrects it.
    #[inline(never)]
    pub(super) fn act(
        &self,
        action: &mut [T],
        observation: &[T],
        (scratch, len): (&mut [T], usize),
        act: impl FnOnce(&mut [T], &mut [T]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let [input, correction, scratch] = memory::split("scratch", scratch, self.lens(len))?;
        check_len("action", action, correction.len())?;
        let lens = [input.len().saturating_sub(action.len()), action.len()];
        let [seen, own] = memory::split("scratch", input, lens)?;
        act(own, scratch)?;
        memory::copy(seen, observation);
        let policy = self.policy();
        policy.decide(correction, policy.run(input, &mut [], scratch)?);
        self.bounds.correct(action, input, correction);
        Ok(())
    }
}

impl<T: Real> Bounds<'_, T> {
    /// Writes the action at the end of `input`, plus `correction`. An action that was out of bounds
    /// already goes no further out, so a correction of 0 changes nothing.
    pub(crate) fn correct(&self, action: &mut [T], input: &[T], correction: &[T]) {
        let own = input.iter().skip(input.len().saturating_sub(action.len()));
        let limits = self.low().iter().zip(self.high());
        for (value, ((&own, &change), (&low, &high))) in
            rolled(action.iter_mut().zip(own.zip(correction).zip(limits)))
        {
            *value = (own + change).at_least(low.at_most(own)).at_most(high.at_least(own));
        }
    }
}
