//! Writes a policy file to memory.

use std::prelude::rust_2024::*;
use std::vec;

use super::lower::{HeadKind, Plan};
use crate::Real;
use crate::formats::{Document, Error};
use crate::nn::Network;
use crate::normalizer::Scaling;
use crate::policy::{self, Bounds, Continuous, Policy};

/// The bytes of the [policy file](crate::formats::PolicyFile) that holds `policy`.
pub fn policy_file<'a, T: Real, Actions: Copy + Into<policy::Head<'a, T>>>(
    policy: &Policy<'a, T, Actions>,
) -> Result<Vec<u8>, Error> {
    let mut memory = vec![T::ZERO; policy.file_memory_len()];
    let document = policy.to_file(&mut memory)?;
    let mut bytes = vec![0; document.byte_len()?];
    document.write_to(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn planned(plan: &Plan) -> Result<Vec<u8>, Error> {
    let [mean, deviation, least, most] = columns(&plan.scaling);
    let scaling = (!mean.is_empty()).then(|| Scaling::fixed(&mean, &deviation, &least, &most));
    let ([low, high], [scale, offset]) = (columns(&plan.head.bounds), columns(&plan.head.rescale));
    let head = match plan.head.kind {
        HeadKind::Plain => policy::Head::Plain,
        HeadKind::Clipped => Continuous::Clipped(Bounds::new(&low, &high)?).into(),
        HeadKind::Squashed => Continuous::Squashed(Bounds::new(&low, &high)?).into(),
        HeadKind::Discrete => policy::Head::Discrete,
    };
    let network = Network::new(plan.inputs.iter().map(|(_, len)| len).sum(), &plan.network.layers);
    let mut policy = Policy::new(network, &plan.network.parameters, head, scaling.transpose()?)?;
    if let Some(limit) = plan.head.mean_limit {
        policy = policy.with_mean_limit(limit as f32)?;
    }
    if !scale.is_empty() {
        policy = policy.with_rescale(&scale, &offset)?;
    }
    policy_file(&policy)
}

fn columns<const N: usize>(rows: &[[f64; N]]) -> [Vec<f32>; N] {
    core::array::from_fn(|column| rows.iter().map(|row| row[column] as f32).collect())
}
