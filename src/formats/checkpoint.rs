//! Saving and restoring all that a learner needs to go on. `docs/weights.md` gives the format.

use crate::Real;
use crate::error::Domain;
use crate::formats::safetensors::{Cause, Document, Error, File, Record, Visit, name};
use crate::learn::Model;
use crate::normalizer::{self, Guard};

const FORMAT: (&str, &str) = ("format", "policy-kernels checkpoint");
const VERSION: (&str, &str) = ("version", "2");
const VERSION_1: (&str, &str) = ("version", "1");

const COUNTERS: &str = "counters";
const SETTINGS: &str = "normalizer.settings";
const SWITCHES: &str = "normalizer.switches";
const BOUNDS: [&str; 2] = ["bounds.low", "bounds.high"];
const GUARD_COUNTERS: &str = "guard.counters";
/// Version 1 has all but the last.
const ARRAYS: [&str; 6] =
    ["weights", "targets", "moments", "normalizer.observations", "normalizer.returns", "guard"];

impl<T: Real> Model<'_, T> {
    /// The weights, targets, optimizer moments, counters, normaliser and glitch guard, with a checksum.
    #[must_use = "nothing is saved until the document is written"]
    pub fn checkpoint(&self) -> impl Document<T> {
        Checkpoint(self)
    }

    /// Restores a [`checkpoint`](Self::checkpoint) of a learner with the same algorithm, networks and
    /// bounds. The batch size, the settings, the precision and the target may differ.
    pub fn restore(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let file = File::parse(bytes)?;
        self.check_kind(&file)?;
        // Version 1 lacks the guard, which starts afresh, and the last of the counters and settings.
        let is_current = file.metadata(VERSION.0) == Some(VERSION.1);
        let short_len = 5 + usize::from(is_current);
        let counters: [u64; 6] = collect(file.get(COUNTERS)?.with_shape(&[short_len])?.integers()?);
        let (config, discounted_return) = read_settings(&file, short_len)?;
        let guard_counters = match is_current {
            true => collect(file.get(GUARD_COUNTERS)?.with_shape(&[6])?.integers()?),
            false => [0; 6],
        };
        let names = || ARRAYS.into_iter().take(short_len);
        for (name, array) in names().zip(self.arrays()) {
            let tensor = file.get(name)?.with_shape(&[array.len()])?;
            self.check_array(name, &mut tensor.values()?)?;
        }

        let read = |index: usize, array: &mut [T]| match names().nth(index) {
            Some(name) => file.get(name)?.read(array),
            None => {
                array.fill(T::ZERO);
                Ok(())
            }
        };
        read(0, self.parameters_mut())?;
        read(1, self.targets)?;
        read(2, self.moments)?;
        let normalizer = self.normalizer_mut();
        read(3, normalizer.observations.values)?;
        read(4, normalizer.returns.values)?;
        read(5, normalizer.guard.values)?;
        normalizer.guard.set_counters(guard_counters);
        (normalizer.config, normalizer.discounted_return) = (config, discounted_return);
        let [updates, steps @ .., flags] = counters;
        (self.updates, self.steps) = (updates, steps);
        (self.lacks_temperature, self.warms_up) = (flags & 1 != 0, flags & 2 != 0);
        Ok(())
    }

    fn arrays(&self) -> [&[T]; 6] {
        let normalizer = self.normalizer();
        [
            self.parameters(),
            self.targets,
            self.moments,
            normalizer.observations.values,
            normalizer.returns.values,
            normalizer.guard.values,
        ]
    }

    fn bounds_or_empty(&self) -> [&[T]; 2] {
        self.bounds.map_or([&[]; 2], |bounds| [bounds.low(), bounds.high()])
    }

    /// Visits the name and the description of each layer of each network.
    fn for_each_layer(
        &self,
        mut visit: impl FnMut(&str, &[u64]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for (part, mlp) in
            self.parts.iter().enumerate().filter_map(|(part, kind)| Some((part, kind.network()?)))
        {
            for (index, placed) in mlp.network().placed().enumerate() {
                let [kind, size, activation, slope, epsilon] =
                    placed.layer.to_words().map(u64::from);
                let (inputs, outputs) = (placed.inputs as u64, placed.sizes.outputs as u64);
                let frozen = (index < mlp.hidden.frozen).into();
                let description = [inputs, outputs, activation, frozen, kind, size, slope, epsilon];
                let len = if (kind, slope) == (0, 0) { 4 } else { description.len() };
                visit(&name(format_args!("layer.{part}.{index}"))?, &description[..len])?;
            }
        }
        Ok(())
    }

    fn check_kind(&self, file: &File<'_>) -> Result<(), Error> {
        let has = |(key, value)| file.metadata(key) == Some(value);
        match file.verify() {
            Err(Error { cause: Cause::Missing, .. }) if !has(FORMAT) => {
                return Err(Cause::NotACheckpoint.into());
            }
            verdict => verdict?,
        }
        let labels = [
            (FORMAT, Cause::NotACheckpoint),
            (if has(VERSION_1) { VERSION_1 } else { VERSION }, Cause::Version),
            (("algorithm", self.algorithm.name()), Cause::Mismatch("algorithm")),
        ];
        if let Some((_, cause)) = labels.into_iter().find(|(label, _)| !has(*label)) {
            return Err(cause.into());
        }
        self.for_each_layer(|name, expected| {
            let found = file.get(name)?;
            if found.integers()?.count() != expected.len() {
                return Err(Cause::Mismatch("kind of layer").at(name));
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
            differing.map_or(Ok(()), |(_, setting)| Err(Cause::Mismatch(setting).at(name)))
        })?;
        for (name, expected) in BOUNDS.into_iter().zip(self.bounds_or_empty()) {
            // Compared in `f32`, so that a checkpoint can change precision.
            if !file.get(name)?.values::<f32>()?.eq(expected.iter().map(|bound| bound.to_f32())) {
                return Err(Cause::Mismatch("action space").at(name));
            }
        }
        Ok(())
    }

    /// Checks that each number is one that a learner could have held, and can go on with.
    fn check_array(
        &self,
        name: &str,
        values: &mut dyn ExactSizeIterator<Item = T>,
    ) -> Result<(), Error> {
        let is_second_moment = |at: usize| {
            let mut ends = self.parts.iter().map(|part| part.lens()[2]).scan(0, |end, len| {
                *end += len;
                Some((*end, len))
            });
            ends.any(|(end, len)| (end - len / 2..end).contains(&at))
        };
        let width = values.len() / 4;
        let domain = |at| match name {
            "weights" | "targets" => Domain::Moderate,
            "moments" if is_second_moment(at) => Domain::NonNegative,
            "moments" => Domain::Finite,
            "guard" => Guard::<T>::domain(at),
            // A normaliser's means, then its variances and count, then their rounding errors.
            _ if at < width => Domain::Moderate,
            _ if at <= 2 * width => Domain::NonNegative,
            _ => Domain::Finite,
        };
        let checked =
            values.enumerate().try_for_each(|(at, value)| domain(at).check("values", value));
        checked.map_err(|error| Cause::Invalid(error).at(name))
    }
}

fn read_settings<T: Real>(
    file: &File<'_>,
    len: usize,
) -> Result<(normalizer::Config<T>, T), Error> {
    let [observations, rewards, training] =
        collect(file.get(SWITCHES)?.with_shape(&[3])?.integers()?).map(|switch: u64| switch != 0);
    let [clip_observation, clip_reward, gamma, epsilon, discounted_return, raw_limit] = collect(
        file.get(SETTINGS)?
            .with_shape(&[len])?
            .values()?
            .chain([normalizer::Config::<T>::off().raw_limit]),
    );
    let config = normalizer::Config {
        observations,
        rewards,
        training,
        clip_observation,
        clip_reward,
        gamma,
        epsilon,
        raw_limit,
    };
    let checked =
        config.check().and(Domain::Moderate.check("the discounted return", discounted_return));
    checked
        .map(|()| (config, discounted_return))
        .map_err(|error| Cause::Invalid(error).at(SETTINGS))
}

/// The first `N` values, with zeros for any that are missing.
fn collect<E: Default, const N: usize>(mut values: impl Iterator<Item = E>) -> [E; N] {
    core::array::from_fn(|_| values.next().unwrap_or_default())
}

struct Checkpoint<'m, 'a, T>(&'m Model<'a, T>);

impl<T: Real> Document<T> for Checkpoint<'_, '_, T> {
    fn for_each_record(&self, visit: Visit<'_, T>) -> Result<(), Error> {
        let (model, [a, b, c, d]) = (self.0, self.0.steps);
        let normalizer = model.normalizer();
        // What `restore` would refuse must not reach a file, where it could replace a sound one.
        normalizer.config.check().and(normalizer.check_widths())?;
        for (name, array) in ARRAYS.into_iter().zip(model.arrays()) {
            model.check_array(name, &mut array.iter().copied())?;
        }
        let normalizer::Config {
            observations,
            rewards,
            training,
            clip_observation,
            clip_reward,
            gamma,
            epsilon,
            raw_limit,
        } = normalizer.config;
        let flags = u64::from(model.lacks_temperature) + 2 * u64::from(model.warms_up);
        model.for_each_layer(|name, layer| visit(&Record::integers(name, layer)?))?;
        visit(&Record::integers(COUNTERS, &[model.updates, a, b, c, d, flags])?)?;
        visit(&Record::integers(GUARD_COUNTERS, &normalizer.guard.counters())?)?;
        visit(&Record::integers(SWITCHES, &[observations, rewards, training].map(u64::from))?)?;
        visit(&Record::new(
            SETTINGS,
            &[6],
            &[
                clip_observation,
                clip_reward,
                gamma,
                epsilon,
                normalizer.discounted_return,
                raw_limit,
            ],
        )?)?;
        let mut arrays = BOUNDS
            .into_iter()
            .zip(model.bounds_or_empty())
            .chain(ARRAYS.into_iter().zip(model.arrays()));
        arrays.try_for_each(|(name, array)| visit(&Record::new(name, &[array.len()], array)?))
    }

    fn metadata(&self) -> impl Iterator<Item = (&str, &str)> {
        [FORMAT, VERSION, ("algorithm", self.0.algorithm.name())].into_iter()
    }

    fn is_sealed(&self) -> bool {
        true
    }
}
