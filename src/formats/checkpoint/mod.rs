//! Saving and restoring all that a learner needs to go on. `docs/weights.md` gives the format.

pub(super) mod restore;

use crate::Real;
use crate::error::Domain;
use crate::formats::safetensors::{Cause, Document, Error, File, Name, Record, Visit, name};
use crate::learn::{Algorithm, Model};
use crate::memory::rolled;
use crate::nn::Mlp;
use crate::normalizer::{self, Guard};
use restore::{Pass, Restore};

pub(super) const FORMAT: (&str, &str) = ("format", "policy-kernels checkpoint");
const VERSION: (&str, &str) = ("version", "2");
const VERSION_1: (&str, &str) = ("version", "1");

const COUNTERS: &str = "counters";
const SETTINGS: &str = "normalizer.settings";
const SWITCHES: &str = "normalizer.switches";
const BOUNDS: [&str; 2] = ["bounds.low", "bounds.high"];
/// Only an adapter has this.
const ORIGIN: &str = "original.fingerprint";
const GUARD_COUNTERS: &str = "guard.counters";
/// Version 1 has all but the last.
const ARRAYS: [&str; 6] =
    ["weights", "targets", "moments", "normalizer.observations", "normalizer.returns", "guard"];

impl<'a, T: Real> Model<'a, T> {
    /// The weights, targets, optimizer moments, counters, normaliser and glitch guard, with a checksum.
    #[must_use = "nothing is saved until the document is written"]
    pub fn checkpoint(&self) -> impl Document<T> {
        Checkpoint(self)
    }

    /// Restores a [`checkpoint`](Self::checkpoint) of a learner with the same algorithm, networks and
    /// bounds. The batch size, the settings, the precision and the target may differ.
    pub fn restore(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let file = File::parse(bytes)?;
        let labels = self.labels().map(|(key, value)| file.metadata(key) == Some(value));
        let mut restore = Restore::new(self, labels, file.verify())?;
        for pass in [Pass::Check, Pass::Load] {
            for item in restore.items() {
                restore.take(pass, &item, file.get(&item.name()?)?, 0)?;
            }
        }
        restore.finish();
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

    /// Each layer of each network.
    fn layers(&self) -> impl Iterator<Item = Layer> + use<'a, T> {
        let (parts, mut part, mut next) = (self.parts, 0, 0);
        core::iter::from_fn(move || {
            loop {
                let network = parts.get(part)?.network();
                if let Some(layer) = network.and_then(|mlp| Layer::of(&mlp, part, next)) {
                    next += 1;
                    return Some(layer);
                }
                (part, next) = (part + 1, 0);
            }
        })
    }

    /// Checks that each number is one that a learner could have held, and can go on with. `values` start
    /// at index `first` of an array of `len`.
    fn check_array(
        &self,
        name: &str,
        (first, len): (usize, usize),
        values: impl Iterator<Item = T>,
    ) -> Result<(), Error> {
        let (mut domain, mut end) = (Domain::Finite, 0);
        for (value, at) in rolled(values.zip(first..)) {
            if at >= end {
                (domain, end) = self.domain(name, at, len);
            }
            domain.check("values", value).map_err(|error| Cause::Invalid(error).at(name))?;
        }
        Ok(())
    }

    /// What an array of `len` may hold at an index, and the index up to which that stays so.
    #[inline(never)]
    fn domain(&self, name: &str, at: usize, len: usize) -> (Domain, usize) {
        let width = len / 4;
        match name {
            "weights" | "targets" => (Domain::Moderate, len),
            "moments" => {
                let mut end = 0;
                for part in &self.parts {
                    let moments = part.lens()[2];
                    end += moments;
                    if at < end - moments / 2 {
                        return (Domain::Finite, end - moments / 2);
                    } else if at < end {
                        break;
                    }
                }
                (Domain::NonNegative, end)
            }
            "guard" => (Guard::<T>::domain(at), at + 1),
            // A normaliser's means, then its variances and count, then their rounding errors.
            _ if at < width => (Domain::Moderate, width),
            _ if at <= 2 * width => (Domain::NonNegative, 2 * width + 1),
            _ => (Domain::Finite, len),
        }
    }
}

/// A layer as a checkpoint describes it.
pub(crate) struct Layer {
    part: usize,
    index: usize,
    words: [u64; 8],
}

impl Layer {
    #[inline(never)]
    fn of(mlp: &Mlp<'_>, part: usize, index: usize) -> Option<Self> {
        let placed = mlp.network().placed().nth(index)?;
        let [kind, size, activation, slope, epsilon] = placed.layer.to_words().map(u64::from);
        let (inputs, outputs) = (placed.inputs as u64, placed.sizes.outputs as u64);
        let frozen = (index < mlp.hidden.frozen).into();
        Some(Self {
            part,
            index,
            words: [inputs, outputs, activation, frozen, kind, size, slope, epsilon],
        })
    }

    fn name(&self) -> Result<Name, Error> {
        name(format_args!("layer.{}.{}", self.part, self.index))
    }

    /// A dense layer with no slope has the short description of version 1.
    fn description(&self) -> &[u64] {
        match &self.words {
            [short @ .., 0, _, 0, _] => short,
            words => words,
        }
    }
}

struct Checkpoint<'m, 'a, T>(&'m Model<'a, T>);

impl<T: Real> Document<T> for Checkpoint<'_, '_, T> {
    /// What `restore` would refuse must not reach a file, where it could replace a sound one.
    #[inline(never)]
    fn check(&self) -> Result<(), Error> {
        let (model, normalizer) = (self.0, self.0.normalizer());
        normalizer.config.check().and(normalizer.check_widths())?;
        ARRAYS.into_iter().zip(model.arrays()).try_for_each(|(name, array)| {
            model.check_array(name, (0, array.len()), array.iter().copied())
        })
    }

    fn for_each_record(&self, visit: Visit<'_, T>) -> Result<(), Error> {
        let (model, [a, b, c, d]) = (self.0, self.0.steps);
        let normalizer = model.normalizer();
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
        for layer in model.layers() {
            visit_integers(visit, &layer.name()?, layer.description())?;
        }
        visit_integers(visit, COUNTERS, &[model.updates, a, b, c, d, flags])?;
        if model.algorithm == Algorithm::Adapter {
            visit_integers(visit, ORIGIN, &[model.origin])?;
        }
        visit_integers(visit, GUARD_COUNTERS, &normalizer.guard.counters())?;
        visit_integers(visit, SWITCHES, &[observations, rewards, training].map(u64::from))?;
        let discounted_return = normalizer.discounted_return;
        let settings =
            [clip_observation, clip_reward, gamma, epsilon, discounted_return, raw_limit];
        visit_vectors(visit, &[SETTINGS], &[&settings])?;
        visit_vectors(visit, &BOUNDS, &model.bounds_or_empty())?;
        visit_vectors(visit, &ARRAYS, &model.arrays())
    }

    fn metadata(&self) -> impl Iterator<Item = (&str, &str)> {
        [FORMAT, VERSION, ("algorithm", self.0.algorithm.name())].into_iter()
    }

    fn is_sealed(&self) -> bool {
        true
    }
}

// These two stay out of line, so that only one record at a time takes stack.

#[inline(never)]
fn visit_integers<T: Real>(visit: Visit<'_, T>, name: &str, values: &[u64]) -> Result<(), Error> {
    visit(&Record::integers(name, values)?)
}

#[inline(never)]
fn visit_vectors<T: Real>(
    visit: Visit<'_, T>,
    names: &[&str],
    vectors: &[&[T]],
) -> Result<(), Error> {
    for (name, values) in rolled(names.iter().zip(vectors)) {
        visit(&Record::new(name, &[values.len()], values)?)?;
    }
    Ok(())
}
