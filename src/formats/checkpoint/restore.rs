//! The checks and the loading of a restore, which take a file a tensor at a time, wherever it lies.

use super::{
    ARRAYS, BOUNDS, COUNTERS, FORMAT, GUARD_COUNTERS, Layer, ORIGIN, SETTINGS, SWITCHES, VERSION,
    VERSION_1,
};
use crate::Real;
use crate::error::Domain;
use crate::formats::safetensors::{Cause, Error, Name, Tensor};
use crate::learn::{Algorithm, Model};
use crate::learners::part::{Part, Place, place_target};
use crate::learners::turn::Cursor;
use crate::memory::{DebugUnwrap, rolled};
use crate::normalizer::Config;

/// A file is gone through twice, so that a refusal comes before any change.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pass {
    Check,
    Load,
}

/// A tensor that a restore needs.
pub(crate) enum Item {
    Layer(Layer),
    Bound(usize),
    Counters,
    Switches,
    Settings,
    GuardCounters,
    Origin,
    Array(usize),
}

impl Item {
    pub(crate) fn name(&self) -> Result<Name, Error> {
        let name = match *self {
            Self::Layer(ref layer) => return layer.name(),
            Self::Bound(side) => BOUNDS.get(side).copied().debug_unwrap(),
            Self::Counters => COUNTERS,
            Self::Switches => SWITCHES,
            Self::Settings => SETTINGS,
            Self::GuardCounters => GUARD_COUNTERS,
            Self::Origin => ORIGIN,
            Self::Array(index) => ARRAYS.get(index).copied().debug_unwrap(),
        };
        Ok(name.try_into().ok().debug_unwrap())
    }
}

impl<T: Real> Model<'_, T> {
    /// The metadata that a restore looks for.
    pub(crate) fn labels(&self) -> [(&'static str, &'static str); 4] {
        [FORMAT, VERSION, VERSION_1, ("algorithm", self.algorithm.name())]
    }

    fn array_mut(&mut self, index: usize) -> &mut [T] {
        match index {
            0 => self.parameters_mut(),
            1 => self.targets,
            2 => self.moments,
            3 => self.normalizer_mut().observations.values,
            4 => self.normalizer_mut().returns.values,
            _ => self.normalizer_mut().guard.values,
        }
    }
}

/// A restore under way. The arrays go straight to the model, and all else waits here for the end.
pub(crate) struct Restore<'m, 'a, T> {
    model: &'m mut Model<'a, T>,
    /// Version 1 lacks the guard, which starts afresh, and the last of the counters and settings.
    is_current: bool,
    counters: [u64; 6],
    guard_counters: [u64; 6],
    config: Config<T>,
    discounted_return: T,
}

impl<'m, 'a, T: Real> Restore<'m, 'a, T> {
    /// Takes which of the model's `labels` the file has, and the verdict on its checksum.
    pub(crate) fn new(
        model: &'m mut Model<'a, T>,
        [is_checkpoint, is_current, is_version_1, has_algorithm]: [bool; 4],
        checksum: Result<(), Error>,
    ) -> Result<Self, Error> {
        let cause = match checksum {
            Err(error) if is_checkpoint || error.cause != Cause::Missing => return Err(error),
            _ if !is_checkpoint => Cause::NotACheckpoint,
            _ if !is_current && !is_version_1 => Cause::Version,
            _ if !has_algorithm => Cause::Mismatch("algorithm"),
            _ => {
                let (counters, guard_counters) = Default::default();
                let (config, discounted_return) = (Config::off(), T::ZERO);
                return Ok(Self {
                    model,
                    is_current,
                    counters,
                    guard_counters,
                    config,
                    discounted_return,
                });
            }
        };
        Err(cause.into())
    }

    /// The tensors that each pass must [`take`](Self::take), in order.
    pub(crate) fn items(&self) -> impl Iterator<Item = Item> + use<'a, T> {
        let (mut layers, is_current) = (self.model.layers(), self.is_current);
        let is_adapter = self.model.algorithm == Algorithm::Adapter;
        let mut others = (0..).map_while(move |index| match index {
            0 | 1 => Some(Item::Bound(index)),
            2 => Some(Item::Counters),
            3 => Some(Item::Switches),
            4 => Some(Item::Settings),
            5..=9 => Some(Item::Array(index - 5)),
            10 if is_current => Some(Item::Array(5)),
            11 => Some(Item::GuardCounters),
            12 if is_adapter => Some(Item::Origin),
            _ => None,
        });
        core::iter::from_fn(move || layers.next().map(Item::Layer).or_else(|| others.next()))
    }

    /// Checks a tensor, and loads it if that is the pass. Its `bytes` may be a part of the whole, of at least
    /// 128 bytes unless it is the last, which starts `offset` bytes in.
    pub(crate) fn take(
        &mut self,
        pass: Pass,
        item: &Item,
        tensor: Tensor<'_>,
        offset: usize,
    ) -> Result<(), Error> {
        let first = offset / (tensor.dtype.bits() as usize / 8).max(1);
        let short_len = 5 + usize::from(self.is_current);
        match *item {
            Item::Layer(ref layer) => check_layer(&tensor, layer.description())?,
            Item::Bound(side) => {
                let expected = self.model.bounds_or_empty().get(side).copied().debug_unwrap();
                // Compared in `f32`, so that a checkpoint can change precision.
                let mut pairs = tensor.values::<f32>()?.zip(expected.iter().skip(first));
                let is_same = pairs.all(|(found, bound)| found == bound.to_f32());
                if !is_same || tensor.clone().with_shape(&[expected.len()]).is_err() {
                    return Err(Cause::Mismatch("action space").at(tensor.name));
                }
            }
            Item::Counters => self.counters = collect(tensor.with_shape(&[short_len])?.integers()?),
            Item::GuardCounters => {
                self.guard_counters = collect(tensor.with_shape(&[6])?.integers()?)
            }
            // A residual that corrects one policy would spoil another.
            Item::Origin if tensor.integers()?.eq([self.model.origin]) => {}
            Item::Origin => return Err(Cause::Mismatch("original policy").at(tensor.name)),
            Item::Switches => {
                let (config, switches) = (&mut self.config, tensor.with_shape(&[3])?);
                [config.observations, config.rewards, config.training] =
                    collect(switches.integers()?.map(|switch| switch != 0));
            }
            Item::Settings => self.take_settings(&tensor.with_shape(&[short_len])?)?,
            Item::Array(index) => self.take_array(pass, index, tensor, first)?,
        }
        Ok(())
    }

    /// The tensor's values start at index `first` of the array.
    fn take_array(
        &mut self,
        pass: Pass,
        index: usize,
        tensor: Tensor<'_>,
        first: usize,
    ) -> Result<(), Error> {
        let parts = self.model.parts;
        // Version 1 kept a copy of each frozen layer among the targets.
        let has_copies = index == 1 && !self.is_current;
        let len = match has_copies {
            true => rolled(parts.iter()).map(Part::whole_target_len).sum(),
            false => self.model.arrays().get(index).copied().debug_unwrap().len(),
        };
        let tensor = tensor.with_shape(&[len])?;
        self.model.check_array(tensor.name, (first, len), tensor.values()?)?;
        if pass == Pass::Load {
            let array = self.model.array_mut(index);
            for (value, at) in rolled(tensor.values()?.zip(first..)) {
                let place = if has_copies { place_target(&parts, at) } else { Place::Target(at) };
                if let Place::Target(at) = place {
                    array.get_mut(at).into_iter().for_each(|cell| *cell = value);
                }
            }
        }
        Ok(())
    }

    fn take_settings(&mut self, tensor: &Tensor<'_>) -> Result<(), Error> {
        let config = &mut self.config;
        [
            config.clip_observation,
            config.clip_reward,
            config.gamma,
            config.epsilon,
            self.discounted_return,
            config.raw_limit,
        ] = collect(tensor.values()?.chain([Config::<T>::off().raw_limit]));
        let checked = config
            .check()
            .and(Domain::Moderate.check("the discounted return", self.discounted_return));
        checked.map_err(|error| Cause::Invalid(error).at(SETTINGS))
    }

    /// Gives the model all that is not an array.
    pub(crate) fn finish(self) {
        let (model, [updates, steps @ .., flags]) = (self.model, self.counters);
        let normalizer = model.normalizer_mut();
        if !self.is_current {
            normalizer.guard.values.fill(T::ZERO);
        }
        normalizer.guard.set_counters(self.guard_counters);
        (normalizer.config, normalizer.discounted_return) = (self.config, self.discounted_return);
        (model.updates, model.steps, model.cursor) = (updates, steps, Cursor::default());
        (model.lacks_temperature, model.warms_up) = (flags & 1 != 0, flags & 2 != 0);
    }
}

fn check_layer(found: &Tensor<'_>, expected: &[u64]) -> Result<(), Error> {
    if found.integers()?.count() != expected.len() {
        return Err(Cause::Mismatch("kind of layer").at(found.name));
    }
    let settings = [
        "input width",
        "width or depth",
        "activation or depth",
        "set of frozen layers",
        "kind of layer",
        "kind of layer norm",
        "slope",
        "epsilon",
    ];
    let differing = found
        .integers()?
        .zip(expected)
        .zip(settings)
        .find(|((found, expected), _)| found != *expected);
    differing.map_or(Ok(()), |(_, setting)| Err(Cause::Mismatch(setting).at(found.name)))
}

/// The first `N` values, with zeros for any that are missing.
fn collect<E: Default, const N: usize>(mut values: impl Iterator<Item = E>) -> [E; N] {
    core::array::from_fn(|_| values.next().unwrap_or_default())
}
