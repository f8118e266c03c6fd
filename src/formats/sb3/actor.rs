//! How the outputs of an SB3 actor become its action.

use super::names::{self, LOG_STD, WEIGHTS};
use super::settings::{CLIP_MEAN, SQUASH_OUTPUT, flag};
use crate::Real;
use crate::formats::safetensors::{Cause, Error, File};
use crate::formats::state_dict::keys;
use crate::formats::state_dict::naming::Naming;
use crate::formats::state_dict::notes::Notes;
use crate::learn::Algorithm;

#[derive(Clone, Copy, Debug)]
pub(super) struct ActorKind<T> {
    pub(super) naming: Naming<'static>,
    pub(super) is_discrete: bool,
    pub(super) is_squashed: bool,
    /// Whether it was trained with state-dependent exploration (gSDE).
    pub(super) uses_sde: bool,
    pub(super) mean_limit: Option<T>,
}

impl<T: Real> ActorKind<T> {
    /// Where the file has no note, `clip_mean` and `squash_output` are SB3's defaults.
    pub(super) fn find(file: &File<'_>, algorithm: Algorithm) -> Result<Self, Error> {
        let mut kind = Self {
            naming: names::naming(algorithm, 0, WEIGHTS),
            is_discrete: algorithm == Algorithm::Dqn,
            is_squashed: algorithm != Algorithm::Ppo,
            uses_sde: false,
            mean_limit: None,
        };
        match algorithm {
            // With gSDE, SAC's last layer gives only the mean, and is in a container with its clamp.
            Algorithm::Sac if keys::find(file, "actor.mu.0.weight")?.is_some() => {
                (kind.naming.heads, kind.uses_sde) = (&["actor.mu.0"], true);
                kind.mean_limit = Some(T::TWO);
            }
            // There is no container if `clip_mean` is 0.
            Algorithm::Sac if keys::find(file, "actor.log_std")?.is_some() => {
                (kind.naming.heads, kind.uses_sde) = (&["actor.mu"], true);
            }
            Algorithm::Ppo => match keys::find(file, LOG_STD)? {
                Some(log_std) => kind.uses_sde = log_std.shape.len() == 2,
                None => kind.is_discrete = true,
            },
            _ => {}
        }
        // SB3 has these two settings only with gSDE.
        let notes = Notes(file);
        if kind.uses_sde && algorithm == Algorithm::Ppo && notes.text(SQUASH_OUTPUT).is_some() {
            kind.is_squashed = notes.choice(SQUASH_OUTPUT, &[false, true], flag)?;
        }
        notes.check(SQUASH_OUTPUT, flag(kind.is_squashed))?;
        match kind.mean_limit {
            Some(usual) => match notes.number(CLIP_MEAN)?.unwrap_or(usual) {
                limit if limit > T::ZERO => kind.mean_limit = Some(limit),
                _ => return Err(Cause::BadNote(CLIP_MEAN).into()),
            },
            None => notes.check_list::<T>(CLIP_MEAN, &[])?,
        }
        Ok(kind)
    }
}
