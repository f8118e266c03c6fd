//! Stochastic gradient descent.

use super::flush_subnormal;
use crate::error::{Domain, check_len};
use crate::simd::{self, formula};
use crate::{Error, Real, memory};

/// SGD's settings, named as in PyTorch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SgdConfig<T> {
    /// The step size.
    pub learning_rate: T,
    /// The share of the velocity that each step keeps, from 0 to below 1.
    pub momentum: T,
    /// The share of the gradient that is withheld from the velocity, after the first step.
    pub dampening: T,
    /// Adds this multiple of each parameter to its gradient.
    pub weight_decay: T,
    /// Whether to look ahead along the velocity.
    pub nesterov: bool,
}

impl<T: Real> SgdConfig<T> {
    /// Plain descent, without momentum or decay.
    pub fn new(learning_rate: T) -> Self {
        Self {
            learning_rate,
            momentum: T::ZERO,
            dampening: T::ZERO,
            weight_decay: T::ZERO,
            nesterov: false,
        }
    }

    fn check(&self) -> Result<(), Error> {
        Domain::NonNegative.check("learning_rate", self.learning_rate)?;
        Domain::BelowOne.check("momentum", self.momentum)?;
        Domain::Unit.check("dampening", self.dampening)?;
        Domain::NonNegative.check("weight_decay", self.weight_decay)
    }
}

/// The SGD optimizer, as in PyTorch.
#[derive(Debug)]
pub struct Sgd<'a, T> {
    /// May change between steps, as for a learning-rate schedule.
    pub config: SgdConfig<T>,
    velocity: &'a mut [T],
    moving: bool,
}

impl<'a, T: Real> Sgd<'a, T> {
    /// With momentum, `memory` needs a value for each parameter. Without, it may be empty.
    pub fn new(memory: &'a mut [T], config: SgdConfig<T>) -> Result<Self, Error> {
        config.check()?;
        memory.fill(T::ZERO);
        Ok(Self { config, velocity: memory, moving: false })
    }

    /// Moves `parameters` against `gradient`, all of which must be [moderate](Domain::Moderate).
    pub fn step(&mut self, parameters: &mut [T], gradient: &[T]) -> Result<(), Error> {
        self.config.check()?;
        check_len("gradient", gradient, parameters.len())?;
        simd::check_moderate("parameters", parameters)?;
        simd::check_moderate("gradient", gradient)?;
        let SgdConfig { learning_rate, momentum, dampening, weight_decay, nesterov } = self.config;
        if momentum == T::ZERO {
            let step = formula!(|[p], g, decay, rate| [p.mul_add(decay, g).mul_add(rate, p)]);
            simd::sweep([parameters], (gradient, weight_decay, -learning_rate), step);
            return Ok(());
        }
        let velocity = memory::first("memory", self.velocity, parameters.len())?;
        let intake = if self.moving { T::ONE - dampening } else { T::ONE };
        let nesterov = T::from_count(nesterov.into());
        simd::sweep(
            [parameters, velocity],
            (gradient, weight_decay, -learning_rate, momentum, intake, nesterov),
            formula!(|[p, v], g, decay, rate, momentum, intake, nesterov| {
                let g = p.mul_add(decay, g);
                let v = flush_subnormal(g.mul_add(intake, v * momentum));
                [V::select(nesterov.is_set(), v.mul_add(momentum, g), v).mul_add(rate, p), v]
            }),
        );
        self.moving = true;
        Ok(())
    }
}
