//! The settings that a state dict lacks, as notes under SB3's own names for them.

use core::slice;

use crate::formats::safetensors::Error;
use crate::formats::state_dict::notes::Notes;
use crate::learn::Bounds;
use crate::normalizer::{Config, Statistics};
use crate::{Real, memory};

pub(super) const ALGORITHM: &str = "algorithm";
pub(super) const BOUNDS: [&str; 2] = ["action_space.low", "action_space.high"];
pub(super) const CLIP_MEAN: &str = "clip_mean";
pub(super) const SQUASH_OUTPUT: &str = "squash_output";
pub(super) const LOG_TEMPERATURE: &str = "log_ent_coef";

const NORMALIZATION: &str = "normalization";
const NORM_REWARD: &str = "norm_reward";
const TRAINING: &str = "training";
/// The normaliser's numbers: five for observations, then five for rewards.
const LISTS: [&str; 10] = [
    "obs_rms.mean",
    "obs_rms.var",
    "clip_obs",
    "epsilon",
    "obs_rms.count",
    "ret_rms.mean",
    "ret_rms.var",
    "ret_rms.count",
    "clip_reward",
    "gamma",
];

/// What was done to observations and rewards when the policy was trained.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Normalization<'a, T> {
    /// Nothing: the environment was not wrapped in `VecNormalize`.
    None,
    /// The wrapper's state.
    VecNormalize {
        /// Its settings.
        config: Config<T>,
        /// Its `obs_rms`.
        observations: Statistics<'a, T>,
        /// Its `ret_rms`.
        returns: Statistics<'a, T>,
    },
}

impl<'a, T: Real> Normalization<'a, T> {
    /// The one that a file notes, for observations of `width` values.
    pub(super) fn read(
        notes: Notes<'_, '_>,
        memory: &'a mut [T],
        width: usize,
    ) -> Result<Self, Error> {
        let mut config = Config::off();
        config.observations = notes.choice(NORMALIZATION, &[false, true], wrapper)?;
        config.rewards =
            notes.text(NORM_REWARD).is_some() && notes.choice(NORM_REWARD, &[false, true], flag)?;
        if !(config.observations || config.rewards) {
            return Ok(Self::None);
        }
        let [mean, variance, return_mean, return_variance] =
            memory::split("memory", memory, [width, width, 1, 1])?;
        let (mut count, mut return_count) = (T::ZERO, T::ZERO);
        let lists = [
            &mut *mean,
            &mut *variance,
            slice::from_mut(&mut config.clip_observation),
            slice::from_mut(&mut config.epsilon),
            slice::from_mut(&mut count),
            &mut *return_mean,
            &mut *return_variance,
            slice::from_mut(&mut return_count),
            slice::from_mut(&mut config.clip_reward),
            slice::from_mut(&mut config.gamma),
        ];
        LISTS.into_iter().zip(lists).try_for_each(|(key, list)| notes.read(key, list))?;
        config.training = notes.choice(TRAINING, &[false, true], flag)?;
        Ok(Self::VecNormalize {
            config,
            observations: Statistics { mean, variance, count },
            returns: Statistics {
                mean: return_mean,
                variance: return_variance,
                count: return_count,
            },
        })
    }

    /// Refuses a file that notes another scaling of observations.
    pub(super) fn check_for_acting(&self, notes: Notes<'_, '_>) -> Result<(), Error> {
        let config = self.config();
        notes.check(NORMALIZATION, wrapper(config.observations))?;
        self.check_lists(notes, &|index| config.observations && index < 4)
    }

    /// Refuses a file that notes other counts, or another scaling of rewards. Whether the statistics
    /// go on `training` is the caller's choice.
    pub(super) fn check_for_learning(&self, notes: Notes<'_, '_>) -> Result<(), Error> {
        let config = self.config();
        notes.check(NORM_REWARD, flag(config.rewards))?;
        self.check_lists(notes, &|index| {
            (config.observations && index < 5) || (config.rewards && (index == 3 || index >= 5))
        })
    }

    fn check_lists(
        &self,
        notes: Notes<'_, '_>,
        matters: &dyn Fn(usize) -> bool,
    ) -> Result<(), Error> {
        let mut lists = self.lists().enumerate().filter(|&(index, _)| matters(index));
        lists.try_for_each(|(_, (key, list))| notes.check_list(key, list))
    }

    pub(super) fn config(&self) -> Config<T> {
        if let Self::VecNormalize { config, .. } = self { *config } else { Config::off() }
    }

    /// The notes that are words.
    pub(super) fn switches(&self) -> [(&'static str, &'static str); 3] {
        let config = self.config();
        [
            (NORMALIZATION, wrapper(config.observations)),
            (NORM_REWARD, flag(config.rewards)),
            (TRAINING, flag(config.training)),
        ]
    }

    /// The notes that are numbers.
    pub(super) fn lists(&self) -> impl Iterator<Item = (&'static str, &[T])> {
        let lists = match self {
            Self::None => None,
            Self::VecNormalize { config, observations, returns } => Some([
                observations.mean,
                observations.variance,
                slice::from_ref(&config.clip_observation),
                slice::from_ref(&config.epsilon),
                slice::from_ref(&observations.count),
                returns.mean,
                returns.variance,
                slice::from_ref(&returns.count),
                slice::from_ref(&config.clip_reward),
                slice::from_ref(&config.gamma),
            ]),
        };
        LISTS.into_iter().zip(lists.into_iter().flatten())
    }
}

/// The bounds that a file notes, if any, for an action of `width` values.
pub(super) fn read_bounds<'a, T: Real>(
    notes: Notes<'_, '_>,
    memory: &'a mut [T],
    width: usize,
) -> Result<Option<Bounds<'a, T>>, Error> {
    if BOUNDS.iter().all(|key| notes.text(key).is_none()) {
        return Ok(None);
    }
    let [low, high] = memory::split("memory", memory, [width; 2])?;
    notes.read(BOUNDS[0], low)?;
    notes.read(BOUNDS[1], high)?;
    Ok(Some(Bounds::new(low, high)?))
}

/// Refuses a file that notes other bounds. `None` stands for discrete actions.
pub(super) fn check_bounds<T: Real>(
    notes: Notes<'_, '_>,
    bounds: Option<Bounds<'_, T>>,
) -> Result<(), Error> {
    notes.check_list(BOUNDS[0], bounds.map_or(&[][..], |bounds| bounds.low()))?;
    notes.check_list(BOUNDS[1], bounds.map_or(&[][..], |bounds| bounds.high()))
}

pub(super) fn flag(value: bool) -> &'static str {
    if value { "true" } else { "false" }
}

fn wrapper(normalizes_observations: bool) -> &'static str {
    if normalizes_observations { "VecNormalize" } else { "none" }
}
