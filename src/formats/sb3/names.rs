//! What Stable-Baselines3 calls each tensor, and what a tensor's name tells of the policy.

use crate::formats::safetensors::{Cause, Error, File, name};
use crate::formats::state_dict::keys;
use crate::formats::state_dict::naming::{Naming, Slot, VisitSlot};
use crate::learn::Algorithm;
use crate::learners::part::Parts;

/// PPO's log standard deviations.
pub(super) const LOG_STD: &str = "log_std";

/// Regions of a model, as indices into `Part::lens`.
pub(super) const WEIGHTS: usize = 0;
pub(super) const TARGETS: usize = 1;

/// Modules that shape the action and that this crate does not run, each with what it belongs to.
static UNSUPPORTED: [(&str, &str); 10] = [
    ("lstm_actor.", "a recurrent policy, such as RecurrentPPO's"),
    ("quantile_net.", "QR-DQN's quantile network"),
    ("action_net.0.", "an ARS policy"),
    ("actor.latent_pi.0.ra_mean", "batch normalisation, such as CrossQ's"),
    ("mlp_extractor.shared_net.", "layers that the actor and the critic share"),
    ("features_extractor.", EXTRACTOR),
    ("pi_features_extractor.", EXTRACTOR),
    ("actor.features_extractor.", EXTRACTOR),
    ("q_net.features_extractor.", EXTRACTOR),
    ("actor.sde_features_extractor.", EXTRACTOR),
];
pub(super) const NOT_IN_SB3: &str = "a state dict of a learner that SB3 lacks";
const EXTRACTOR: &str = "a features extractor with weights, such as CnnPolicy's";

/// Modules that tell the algorithm. The first match counts, since SAC has an `actor.mu` too.
static MARKS: [(&str, Algorithm); 5] = [
    ("actor.latent_pi.", Algorithm::Sac),
    ("actor.log_std", Algorithm::Sac),
    ("actor.mu.", Algorithm::Td3),
    ("q_net.", Algorithm::Dqn),
    ("action_net.", Algorithm::Ppo),
];

/// The first tensor whose name starts with `prefix`.
pub(super) fn first_under<'a>(file: &File<'a>, prefix: &str) -> Option<&'a str> {
    keys::first(file, &|key| keys::is_under(key, prefix))
}

/// Names the cause if the file holds a policy of another kind.
pub(super) fn check_kind(file: &File<'_>, algorithm: Algorithm) -> Result<(), Error> {
    for (prefix, structure) in &UNSUPPORTED {
        if let Some(tensor) = first_under(file, prefix) {
            return Err(Cause::Unsupported(structure).at(tensor));
        }
    }
    match MARKS.iter().find(|(prefix, _)| first_under(file, prefix).is_some()) {
        Some(&(_, found)) if found != algorithm => {
            Err(Cause::Algorithm { expected: algorithm.name(), found: found.name() }.into())
        }
        _ if matches!(algorithm, Algorithm::Stream | Algorithm::Adapter) => {
            Err(Cause::Unsupported(NOT_IN_SB3).into())
        }
        _ => Ok(()),
    }
}

/// Whether a tensor is known to be a critic's or a target's, or to serve only exploration.
pub(super) fn is_for_training(algorithm: Algorithm, key: &str) -> bool {
    let (modules, noise): (&[&str], _) = match algorithm {
        Algorithm::Sac => (&["critic.", "critic_target."], Some("actor.log_std")),
        Algorithm::Td3 => (&["critic.", "critic_target.", "actor_target."], None),
        Algorithm::Dqn => (&["q_net_target."], None),
        Algorithm::Stream | Algorithm::Adapter => (&[], None),
        Algorithm::Ppo => {
            (&["mlp_extractor.value_net.", "value_net.", "vf_features_extractor."], Some(LOG_STD))
        }
    };
    modules.iter().any(|module| keys::is_under(key, module))
        || noise.is_some_and(|noise| keys::is(key, noise))
}

pub(super) fn naming(algorithm: Algorithm, part: usize, region: usize) -> Naming<'static> {
    use Algorithm::{Dqn, Sac, Td3};
    let (body, heads): (_, &[&str]) = match (algorithm, part, region) {
        (Sac, 0, _) => ("actor.latent_pi.", &["actor.mu", "actor.log_std"]),
        (Td3, 0, WEIGHTS) => ("actor.mu.", &[]),
        (Td3, 0, _) => ("actor_target.mu.", &[]),
        (Sac | Td3, 1, WEIGHTS) => ("critic.qf0.", &[]),
        (Sac | Td3, 1, _) => ("critic_target.qf0.", &[]),
        (Sac | Td3, _, WEIGHTS) => ("critic.qf1.", &[]),
        (Sac | Td3, _, _) => ("critic_target.qf1.", &[]),
        (Dqn, _, WEIGHTS) => ("q_net.q_net.", &[]),
        (Dqn, _, _) => ("q_net_target.q_net.", &[]),
        (_, 0, _) => ("mlp_extractor.policy_net.", &["action_net"]),
        _ => ("mlp_extractor.value_net.", &["value_net"]),
    };
    Naming { body, positions: &[], heads }
}

/// Visits the tensors that hold one region of a model. The targets count their frozen layers too.
pub(super) fn for_each_slot(
    algorithm: Algorithm,
    parts: &Parts<'_>,
    region: usize,
    visit: VisitSlot<'_>,
) -> Result<(), Error> {
    let mut start = 0;
    for (index, part) in parts.iter().enumerate() {
        let len = if region == WEIGHTS { part.lens()[0] } else { part.whole_target_len() };
        match part.network() {
            Some(mlp) if len > 0 => {
                naming(algorithm, index, region).for_each_slot(&mlp, start, visit)?
            }
            // SB3 keeps the other vector, SAC's temperature, outside its policy.
            None if len > 0 && algorithm == Algorithm::Ppo => {
                visit(&Slot {
                    name: name(format_args!("{LOG_STD}"))?,
                    rows: len,
                    columns: None,
                    range: start..start + len,
                })?;
            }
            _ => {}
        }
        start += len;
    }
    Ok(())
}
