//! Adam and AdamW.

use super::flush_subnormal;
use crate::error::{Domain, check_len, require};
use crate::simd::{self, Lanes, formula};
use crate::{Error, Real, memory};

/// How an optimizer pulls parameters towards 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WeightDecay<T> {
    /// Not at all.
    None,
    /// Adds this multiple of each parameter to its gradient, as `torch.optim.Adam` does. It is at
    /// most 1,000.
    L2(T),
    /// Shrinks each parameter by this share of the learning rate, as `torch.optim.AdamW` does. Its
    /// product with the rate is at most 1.
    Decoupled(T),
}

/// Adam's settings, named as in PyTorch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AdamConfig<T> {
    /// The step size.
    pub learning_rate: T,
    /// The decay of the gradient's average, and of its square's. Each is from 0 to below 1.
    pub betas: (T, T),
    /// Keeps the step's divisor above 0.
    pub epsilon: T,
    /// Chooses between Adam and AdamW.
    pub weight_decay: WeightDecay<T>,
}

impl<T: Real> AdamConfig<T> {
    /// PyTorch's defaults for Adam: betas 0.9 and 0.999, epsilon 1e-8, no decay.
    #[must_use]
    pub fn new(learning_rate: T) -> Self {
        Self {
            learning_rate,
            betas: (T::of(0.9), T::of(0.999)),
            epsilon: T::of(1e-8),
            weight_decay: WeightDecay::None,
        }
    }

    /// PyTorch's defaults for AdamW, with this decay.
    #[must_use]
    pub fn adamw(learning_rate: T, weight_decay: T) -> Self {
        Self { weight_decay: WeightDecay::Decoupled(weight_decay), ..Self::new(learning_rate) }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        Domain::NonNegative.check("learning_rate", self.learning_rate)?;
        Domain::BelowOne.check_all("betas", &[self.betas.0, self.betas.1])?;
        Domain::Positive.check("epsilon", self.epsilon)?;
        match self.weight_decay {
            WeightDecay::None => Ok(()),
            WeightDecay::L2(decay) => {
                Domain::NonNegative.check("weight_decay", decay)?;
                require(
                    decay <= T::of(1e3),
                    "weight_decay",
                    "above 1,000, it overflows the moments",
                )
            }
            WeightDecay::Decoupled(decay) => {
                Domain::NonNegative.check("weight_decay", decay)?;
                Domain::Unit.check("learning_rate * weight_decay", self.learning_rate * decay)
            }
        }
    }

    /// What a learner needs besides: no step may move a weight by much more than 1, since weights
    /// that overflow leave it no gradient to come back by.
    pub(crate) fn check_stable(&self) -> Result<(), Error> {
        self.check()?;
        Domain::Unit.check("learning_rate", self.learning_rate)?;
        let (beta1, beta2) = self.betas;
        require(beta1 * beta1 <= beta2, "betas", "the second must be at least the first squared")?;
        require(self.epsilon >= T::of(1e-16), "epsilon", "expected at least 1e-16")
    }

    /// Takes the step with this number, from 1, once the settings, the lengths and the gradient have
    /// been checked. `state` is the parameters, and their first and second moments.
    pub(crate) fn apply(&self, state: [&mut [T]; 3], gradient: &[T], step: u64) {
        debug_assert!(state.iter().all(|values| values.len() == gradient.len()));
        let count = T::from_count(u32::try_from(step).unwrap_or(u32::MAX) as usize);
        // The bias correction is 1 − βⁿ, which rounds to 1 once βⁿ is below e⁻⁴⁰.
        let correction = |beta: T| match count * (T::ONE - beta) > T::of(40.0) {
            true => T::ONE,
            false => -(count * (beta - T::ONE).ln_1p()).exp_m1(),
        };
        // Moving the second correction out of the divisor saves a multiplication per parameter.
        let root = simd::sqrt(correction(self.betas.1));
        let rate = -self.learning_rate * root / correction(self.betas.0);
        let epsilon = (self.epsilon * root).at_least(T::MIN_POSITIVE);

        let (beta1, beta2) = self.betas;
        let (l2, keep) = match self.weight_decay {
            WeightDecay::None => {
                let step = formula!(|[p, m, v], g, beta1, beta2, rate, epsilon| advance(
                    [p, m, v],
                    g,
                    [beta1, beta2, rate, epsilon]
                ));
                return simd::sweep_costly(state, (gradient, beta1, beta2, rate, epsilon), step);
            }
            WeightDecay::L2(decay) => (decay, T::ONE),
            WeightDecay::Decoupled(decay) => (T::ZERO, T::ONE - self.learning_rate * decay),
        };
        let step = formula!(|[p, m, v], g, beta1, beta2, rate, epsilon, l2, keep| {
            advance([p * keep, m, v], p.mul_add(l2, g), [beta1, beta2, rate, epsilon])
        });
        simd::sweep_costly(state, (gradient, beta1, beta2, rate, epsilon, l2, keep), step);
    }
}

/// The rate is negative, to step against the gradient.
#[inline(always)]
fn advance<V: Lanes>([p, m, v]: [V; 3], g: V, [beta1, beta2, rate, epsilon]: [V; 4]) -> [V; 3] {
    let m = flush_subnormal((g - m).mul_add(V::one() - beta1, m));
    let v = flush_subnormal((g * g).mul_add(V::one() - beta2, v * beta2));
    [(m / (v.sqrt() + epsilon)).mul_add(rate, p), m, v]
}

/// The Adam optimizer, and AdamW, as in PyTorch.
#[derive(Debug)]
pub struct Adam<'a, T> {
    /// May change between steps, as for a learning-rate schedule.
    pub config: AdamConfig<T>,
    moments: &'a mut [T],
    steps: u64,
}

impl<'a, T: Real> Adam<'a, T> {
    /// The memory needed for this many parameters: two values each.
    pub const fn memory_len(parameters: usize) -> usize {
        memory::area(2, parameters)
    }

    /// An optimizer that has taken no step.
    pub fn new(
        memory: &'a mut [T],
        parameters: usize,
        config: AdamConfig<T>,
    ) -> Result<Self, Error> {
        config.check()?;
        let moments = memory::first("memory", memory, Self::memory_len(parameters))?;
        moments.fill(T::ZERO);
        Ok(Self { config, moments, steps: 0 })
    }

    /// Moves `parameters` against `gradient`, all of which must be [moderate](Domain::Moderate).
    pub fn step(&mut self, parameters: &mut [T], gradient: &[T]) -> Result<(), Error> {
        self.config.check()?;
        check_len("parameters", parameters, self.moments.len() / 2)?;
        check_len("gradient", gradient, parameters.len())?;
        simd::check_moderate("parameters", parameters)?;
        simd::check_moderate("gradient", gradient)?;
        let (first, second) = self.moments.split_at_mut(self.moments.len() / 2);
        self.steps = self.steps.saturating_add(1);
        self.config.apply([parameters, first, second], gradient, self.steps);
        Ok(())
    }

    /// The number of steps taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }
}
