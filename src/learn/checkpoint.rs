//! Saving and restoring all that a learner needs to go on. `docs/weights.md` gives the format.

use super::Model;
use crate::Real;
use crate::error::Domain;
use crate::linalg::Activation;
use crate::normalizer;
use crate::safetensors::{Cause, Document, Error, File, Record, Tensor, Visit, name};

const FORMAT: (&str, &str) = ("format", "policy-kernels checkpoint");
const VERSION: (&str, &str) = ("version", "1");

const COUNTERS: &str = "counters";
const SETTINGS: &str = "normalizer.settings";
const SWITCHES: &str = "normalizer.switches";
const BOUNDS: [&str; 2] = ["bounds.low", "bounds.high"];
const ARRAYS: [&str; 5] =
    ["weights", "targets", "moments", "normalizer.observations", "normalizer.returns"];

impl<T: Real> Model<'_, T> {
    /// The weights, targets, optimizer moments, counters and normaliser, with a checksum.
    pub fn checkpoint(&self) -> impl Document<T> {
        Checkpoint(self)
    }

    /// Restores a [`checkpoint`](Self::checkpoint) of a learner with the same algorithm, networks and
    /// bounds. The batch size, the settings, the precision and the target may differ.
    pub fn restore(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let file = File::parse(bytes)?;
        self.check_kind(&file)?;
        let counters: [u64; 5] = collect(file.get(COUNTERS)?.with_shape(&[5])?.integers()?);
        let (config, discounted_return) = read_settings(&file)?;
        for (name, array) in ARRAYS.into_iter().zip(self.arrays()) {
            self.check_array(&file.get(name)?.with_shape(&[array.len()])?)?;
        }

        let Self { weights, targets, moments, normalizer, .. } = self;
        let arrays = [
            weights,
            targets,
            moments,
            &mut normalizer.observations.values,
            &mut normalizer.returns.values,
        ];
        ARRAYS.into_iter().zip(arrays).try_for_each(|(name, array)| file.get(name)?.read(array))?;
        (normalizer.config, normalizer.discounted_return) = (config, discounted_return);
        let [updates, steps @ ..] = counters;
        (self.updates, self.steps) = (updates, steps);
        Ok(())
    }

    fn arrays(&self) -> [&[T]; 5] {
        [
            self.weights,
            self.targets,
            self.moments,
            self.normalizer.observations.values,
            self.normalizer.returns.values,
        ]
    }

    fn bounds_or_empty(&self) -> [&[T]; 2] {
        self.bounds.map_or([&[]; 2], |bounds| [bounds.low(), bounds.high()])
    }

    /// Visits the name and the description of each layer of each network.
    fn for_each_layer(
        &self,
        mut visit: impl FnMut(&str, &[u64; 4]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for (part, mlp) in
            self.parts.iter().enumerate().filter_map(|(part, kind)| Some((part, kind.network()?)))
        {
            for (index, layer) in mlp.layers().enumerate() {
                let activation = match mlp.hidden.activation {
                    _ if index + 1 == mlp.depth() => 0,
                    Activation::Identity => 0,
                    Activation::Relu => 1,
                    Activation::Tanh => 2,
                    Activation::Sigmoid => 3,
                };
                let description = [
                    layer.inputs as u64,
                    layer.outputs as u64,
                    activation,
                    (index < mlp.hidden.frozen).into(),
                ];
                visit(&name(format_args!("layer.{part}.{index}"))?, &description)?;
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
            (VERSION, Cause::Version),
            (("algorithm", self.algorithm.name()), Cause::Mismatch("algorithm")),
        ];
        if let Some((_, cause)) = labels.into_iter().find(|(label, _)| !has(*label)) {
            return Err(cause.into());
        }
        self.for_each_layer(|name, expected| {
            let found = file.get(name)?.with_shape(&[4])?;
            let settings =
                ["input width", "width or depth", "activation or depth", "set of frozen layers"];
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
    fn check_array(&self, tensor: &Tensor<'_>) -> Result<(), Error> {
        let is_second_moment = |at: usize| {
            let mut ends = self.parts.iter().map(|part| part.lens()[2]).scan(0, |end, len| {
                *end += len;
                Some((*end, len))
            });
            ends.any(|(end, len)| (end - len / 2..end).contains(&at))
        };
        let width = tensor.shape.first().map_or(0, |&len| len as usize / 4);
        let domain = |at| match tensor.name {
            "weights" | "targets" => Domain::Moderate,
            "moments" if is_second_moment(at) => Domain::NonNegative,
            "moments" => Domain::Finite,
            // A normaliser's means, then its variances and count, then their rounding errors.
            _ if at < width => Domain::Moderate,
            _ if at <= 2 * width => Domain::NonNegative,
            _ => Domain::Finite,
        };
        let checked = tensor
            .values::<T>()?
            .enumerate()
            .try_for_each(|(at, value)| domain(at).check("values", value));
        checked.map_err(|error| Cause::Invalid(error).at(tensor.name))
    }
}

fn read_settings<T: Real>(file: &File<'_>) -> Result<(normalizer::Config<T>, T), Error> {
    let [observations, rewards, training] =
        collect(file.get(SWITCHES)?.with_shape(&[3])?.integers()?).map(|switch: u64| switch != 0);
    let [clip_observation, clip_reward, gamma, epsilon, discounted_return] =
        collect(file.get(SETTINGS)?.with_shape(&[5])?.values()?);
    let config = normalizer::Config {
        observations,
        rewards,
        training,
        clip_observation,
        clip_reward,
        gamma,
        epsilon,
    };
    let checked =
        config.check().and(Domain::Moderate.check("the discounted return", discounted_return));
    checked
        .map(|()| (config, discounted_return))
        .map_err(|error| Cause::Invalid(error).at(SETTINGS))
}

fn collect<E: Default, const N: usize>(mut values: impl Iterator<Item = E>) -> [E; N] {
    core::array::from_fn(|_| values.next().unwrap_or_default())
}

struct Checkpoint<'m, 'a, T>(&'m Model<'a, T>);

impl<T: Real> Document<T> for Checkpoint<'_, '_, T> {
    fn for_each_record(&self, visit: Visit<'_, T>) -> Result<(), Error> {
        let (model, [a, b, c, d]) = (self.0, self.0.steps);
        // Settings that `restore` would refuse must not reach a file.
        model.normalizer.config.check()?;
        let normalizer::Config {
            observations,
            rewards,
            training,
            clip_observation,
            clip_reward,
            gamma,
            epsilon,
        } = model.normalizer.config;
        model.for_each_layer(|name, layer| visit(&Record::integers(name, layer)?))?;
        visit(&Record::integers(COUNTERS, &[model.updates, a, b, c, d])?)?;
        visit(&Record::integers(SWITCHES, &[observations, rewards, training].map(u64::from))?)?;
        visit(&Record::new(
            SETTINGS,
            &[5],
            &[clip_observation, clip_reward, gamma, epsilon, model.normalizer.discounted_return],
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
