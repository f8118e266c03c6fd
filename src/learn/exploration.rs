//! How each learner draws an action from its actor's outputs.

use rand_core::Rng;

use crate::error::Domain;
use crate::math::lanewise::tanh;
use crate::memory::{self, DebugUnwrap};
use crate::nn::{Categorical, Gaussian, Mlp, SquashedGaussian};
use crate::policy::{Bounds, Discrete, Policy};
use crate::simd::{self, formula};
use crate::{Error, Real, random};

/// An actor's outputs, and spare memory of three times their length.
pub(super) type Outputs<'a, T> = (&'a [T], &'a mut [T]);

/// The memory that acting and [`look`] need.
pub(super) const fn memory_len(actor: &Mlp<'_>) -> usize {
    actor.acting_len().saturating_add(memory::area(3, actor.outputs))
}

#[inline]
pub(super) fn look<'m, T: Real>(
    policy: &Policy<'_, T, ()>,
    observation: &[T],
    memory: &'m mut [T],
) -> Result<Outputs<'m, T>, Error> {
    let (scratch, spare) = memory.split_at_mut_checked(policy.scratch_len()).debug_unwrap();
    Ok((policy.outputs(observation, scratch)?, spare))
}

/// SAC's draw, from the means and then the log standard deviations.
pub(super) fn squashed_gaussian<T: Real>(
    action: &mut [T],
    (outputs, spare): Outputs<'_, T>,
    bounds: Bounds<'_, T>,
    rng: &mut impl Rng,
) -> Result<(), Error> {
    let (mean, log_std) = outputs.split_at(outputs.len() / 2);
    let [noise, log_probs] = memory::split("memory", spare, [mean.len(); 2])?;
    random::fill_normal(noise, rng);
    SquashedGaussian::new(mean, log_std, noise)?.sample(action, log_probs)?;
    bounds.stretch(action);
    Ok(())
}

/// TD3's draw.
pub(super) fn noisy<T: Real>(
    action: &mut [T],
    outputs: &[T],
    deviation: T,
    bounds: Bounds<'_, T>,
    rng: &mut impl Rng,
) {
    random::fill_normal(action, rng);
    add_to_noise(action, outputs, deviation, T::INFINITY);
    bounds.stretch(action);
}

/// Turns standard normal `noise` into the squashed outputs plus clipped noise, staying within ±1.
pub(super) fn add_to_noise<T: Real>(noise: &mut [T], outputs: &[T], deviation: T, clip: T) {
    simd::sweep_costly(
        [noise],
        (outputs, deviation, clip),
        formula!(|[noise], output, deviation, clip| {
            [(tanh(output) + (noise * deviation).at_least(-clip).at_most(clip))
                .at_least(-V::one())
                .at_most(V::one())]
        }),
    );
}

/// DQN's draw: the action of greatest value, or with probability `epsilon` any.
pub(super) fn epsilon_greedy<T: Real>(
    values: &[T],
    epsilon: T,
    rng: &mut impl Rng,
) -> Result<usize, Error> {
    Domain::Unit.check("epsilon", epsilon)?;
    let is_random = random::unit::<T>(rng) < epsilon;
    Ok(if is_random { random::index(values.len(), rng) } else { Discrete::best(values) })
}

/// PPO's continuous draw. It returns the action before it was clipped, and that one's log-probability.
pub(super) fn gaussian<'s, T: Real>(
    action: &mut [T],
    (mean, spare): Outputs<'s, T>,
    learned_log_std: &[T],
    bounds: Bounds<'_, T>,
    rng: &mut impl Rng,
) -> Result<(&'s [T], T), Error> {
    let [log_std, noise, drawn] = memory::split("memory", spare, [mean.len(); 3])?;
    memory::copy(log_std, learned_log_std);
    bound_log_std(log_std, bounds);
    random::fill_normal(noise, rng);
    let gaussian = Gaussian::new(mean, log_std)?;
    gaussian.sample(drawn, noise)?;
    Domain::Moderate.check_all("the drawn action", drawn)?;
    gaussian.log_probs(noise, drawn)?;
    memory::copy(action, drawn);
    bounds.clip(action);
    Ok((drawn, simd::total(noise)))
}

/// PPO's discrete draw, and its log-probability.
pub(super) fn categorical<T: Real>(
    (logits, spare): Outputs<'_, T>,
    rng: &mut impl Rng,
) -> Result<(usize, T), Error> {
    let distribution = Categorical::new(spare, logits, logits.len())?;
    let action = distribution.sample(0, rng)?;
    Ok((action, distribution.log_probabilities().get(action).copied().debug_unwrap()))
}

/// Keeps each log standard deviation from −8 to 2, or further out where the bounds are narrower than 1
/// or wider than e². An entropy bonus alone would raise it for ever, and a steady reward lower it.
pub(super) fn bound_log_std<T: Real>(log_std: &mut [T], bounds: Bounds<'_, T>) {
    let (floor, ceiling) = (T::of(-8.0), T::TWO);
    for (value, (&low, &high)) in log_std.iter_mut().zip(bounds.low().iter().zip(bounds.high())) {
        if !(floor..=ceiling).contains(value) {
            let is_bounded = (T::of(1e-9)..=T::of(1e9)).contains(&(high - low));
            let log_width = if is_bounded { (high - low).ln() } else { T::ZERO };
            *value = value.at_least(floor + log_width.at_most(T::ZERO));
            *value = value.at_most(ceiling.at_least(log_width));
        }
    }
}
