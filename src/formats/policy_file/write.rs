//! Writing a policy as a file.

use super::table::{self, ALIGNMENT, FIXED_WORDS, NAMES, Table};
use crate::formats::safetensors::{Record, Visit, name};
use crate::formats::{Cause, Document, Error, MAX_LAYERS};
use crate::memory::{self, DebugUnwrap, Rows, area};
use crate::policy::{Bounds, Continuous, Head, Policy};
use crate::{Domain, Real};

/// The number of steps that are recorded.
const EXAMPLES: usize = 4;

memory::layout! {
    /// What a file holds besides the policy's own slices, and what it takes to record the examples.
    packed struct Extras { mean, deviation, low, high, observations, actions, state, scratch }
}

impl<'a, T: Real, Actions: Copy + Into<Head<'a, T>>> Policy<'a, T, Actions> {
    /// The memory that [`to_file`](Self::to_file) needs.
    #[must_use]
    pub fn file_memory_len(&self) -> usize {
        let residual = self.residual().map_or(0, |(residual, _)| residual.extras().len());
        self.without_residual().extras().len().saturating_add(residual)
    }

    /// The whole policy as a [policy file](super::PolicyFile), ready to be written. `memory` takes the
    /// steps that it records, from made-up observations of the scaling's size.
    pub fn to_file<'d>(
        &'d self,
        memory: &'d mut [T],
    ) -> Result<impl Document<T> + use<'d, 'a, T, Actions>, Error> {
        let original = self.without_residual();
        let lens = [original.extras().len(), self.file_memory_len() - original.extras().len()];
        let [own, other] = memory::split("memory", memory, lens)?;
        let adaptation = match self.residual() {
            Some((residual, bounds)) => {
                Some(Adaptation { residual: residual.section(&[], other)?, bounds })
            }
            None => None,
        };
        Ok(Written { original: original.section(self.mean_limit_slice(), own)?, adaptation })
    }

    /// Records the examples of a policy with no residual. `limit` is its clamp, where that outlives it.
    fn section<'d>(&self, limit: &'d [T], memory: &'d mut [T]) -> Result<Section<'d, T>, Error>
    where
        'a: 'd,
    {
        let network = self.network();
        if network.depth() > MAX_LAYERS {
            return Err(Cause::Unsupported("more than 32 layers").into());
        }
        let table = self.table();
        let parameters = self.weights().len() + self.integers().len();
        let data_len = u32::try_from(table.data_len(&table.lens(parameters)));
        let data_len = data_len.map_err(|_| Cause::Unsupported("a policy of over 4 GiB"))?;
        Domain::Finite.check_all("weights", self.weights())?;
        let Extras { mean, deviation, low, high, observations, actions, state, scratch } =
            self.extras().carve(memory)?;
        #[cfg(feature = "integer")]
        if let Some(policy) = self.integer() {
            let [observations, actions, state, scratch] =
                [observations, actions, state, scratch].map(crate::simd::words_mut);
            super::integer::record(policy, [observations, actions, state, scratch], spread())?;
            let integers = [policy.words(), observations, actions];
            return Ok(Section { table, data_len, network, tensors: [&[]; 12], integers });
        }

        for (channel, column) in
            self.scaling().iter().flat_map(|scaling| scaling.columns()).enumerate()
        {
            for (values, value) in [&mut *mean, deviation, low, high].into_iter().zip(column) {
                memory::put(values, channel, &[value]);
            }
        }
        make_up(observations, mean, deviation);
        state.fill(T::ZERO);
        for (action, seen) in
            actions.rows_mut(self.action_len()).zip(observations.rows(network.inputs))
        {
            self.act_with_state(action, seen, state, scratch)?;
        }

        let [least, most] = match self.head() {
            Head::Continuous(head) => [head.bounds().low(), head.bounds().high()],
            _ => [&[][..]; 2],
        };
        let [scale, offset] = self.rescale().unwrap_or([&[]; 2]);
        let weights = self.weights();
        let tensors = [
            weights,
            mean,
            deviation,
            low,
            high,
            limit,
            least,
            most,
            scale,
            offset,
            observations,
            actions,
        ];
        debug_assert_eq!(tensors.map(<[T]>::len), table.lens(weights.len()));
        Ok(Section { table, data_len, network, tensors, integers: [&[]; 3] })
    }

    fn extras(&self) -> Extras<usize> {
        let scaling = self.scaling().map_or(0, |scaling| scaling.width());
        Extras {
            mean: scaling,
            deviation: scaling,
            low: scaling,
            high: scaling,
            observations: area(EXAMPLES, self.observation_len()),
            actions: area(EXAMPLES, self.action_len()),
            state: self.state_len(),
            scratch: self.scratch_len(),
        }
    }

    fn table(&self) -> Table {
        let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
        let is_real = self.integers().is_empty();
        Table {
            version: if is_real { table::VERSION } else { table::INTEGER_VERSION },
            number_bytes: if is_real { size_of::<T>() as u32 } else { 4 },
            observations: self.observation_len().try_into().unwrap_or(u32::MAX),
            actions: self.action_len().try_into().unwrap_or(u32::MAX),
            layers: self.network().depth() as u32,
            head: match self.head() {
                Head::Plain => table::PLAIN,
                Head::Continuous(Continuous::Squashed(_)) => table::SQUASHED,
                Head::Continuous(Continuous::Clipped(_)) => table::CLIPPED,
                Head::Discrete => table::DISCRETE,
            },
            flags: flag(self.scaling().is_some(), table::HAS_SCALING)
                | flag(self.mean_limit().is_some(), table::HAS_MEAN_LIMIT)
                | flag(self.rescale().is_some(), table::HAS_RESCALE),
            examples: EXAMPLES as u32,
        }
    }
}

/// Numbers that steps of the golden ratio spread evenly, and the same on every target.
fn spread() -> impl FnMut() -> u16 {
    let mut phase = 0_u16;
    move || {
        phase = phase.wrapping_add(40_503);
        phase
    }
}

/// Fills rows of observations with values within a deviation of each mean, or within ±1 with no scaling.
fn make_up<T: Real>(observations: &mut [T], mean: &[T], deviation: &[T]) {
    let mut channels = mean.iter().zip(deviation).cycle();
    let mut phase = spread();
    for value in observations {
        let unit = T::from_count(phase().into()) * T::of(2.0 / 65_536.0) - T::ONE;
        *value = channels.next().map_or(unit, |(&mean, &deviation)| {
            let value = mean + unit * deviation.abs().at_most(T::MODERATE);
            value.at_least(-T::MODERATE).at_most(T::MODERATE)
        });
    }
}

/// A table and the tensors that it describes.
pub(super) struct Section<'a, T> {
    pub(super) table: Table,
    data_len: u32,
    network: crate::nn::Network<'a>,
    tensors: [&'a [T]; 12],
    /// A quantised policy and its examples, in place of those tensors.
    integers: [&'a [i32]; 3],
}

impl<T: Real> Section<'_, T> {
    pub(super) fn byte_len(&self) -> usize {
        (self.data_len as usize).saturating_sub(4)
    }

    pub(super) fn for_each_record(&self, prefix: &str, visit: Visit<'_, T>) -> Result<(), Error> {
        let named = |own: &str| name(format_args!("{prefix}{own}"));
        let mut words = [0; (FIXED_WORDS + 5 * MAX_LAYERS).next_multiple_of(ALIGNMENT / 4)];
        let layers = self.network.layers().flat_map(|layer| layer.to_words());
        let table = self.table.to_words(self.data_len).into_iter().chain(layers);
        words.iter_mut().zip(table).for_each(|(cell, word)| *cell = word);
        let words = words.get(..self.table.byte_len() / 4).debug_unwrap();
        visit(&Record::words(&named("table")?, words)?)?;
        #[cfg(feature = "integer")]
        if let [[_, ..], ..] = self.integers {
            let mut tensors = ["integers", NAMES[10], NAMES[11]].into_iter().zip(self.integers);
            return tensors
                .try_for_each(|(own, values)| visit(&Record::signed(&named(own)?, values)?));
        }
        let mut tensors =
            NAMES.into_iter().zip(self.tensors).filter(|(_, values)| !values.is_empty());
        tensors.try_for_each(|(own, values)| {
            visit(&Record::new(&named(own)?, &[values.len()], values)?)
        })
    }
}

/// What an adapted policy's file has besides its original.
struct Adaptation<'a, T> {
    residual: Section<'a, T>,
    bounds: Bounds<'a, T>,
}

struct Written<'a, T> {
    original: Section<'a, T>,
    adaptation: Option<Adaptation<'a, T>>,
}

impl<T: Real> Document<T> for Written<'_, T> {
    fn for_each_record(&self, visit: Visit<'_, T>) -> Result<(), Error> {
        match &self.adaptation {
            Some(Adaptation { residual, bounds }) => {
                super::adapted::for_each_record([&self.original, residual], *bounds, visit)
            }
            None => self.original.for_each_record("", visit),
        }
    }

    fn metadata(&self) -> impl Iterator<Item = (&str, &str)> {
        let version = match (&self.adaptation, self.original.integers[0]) {
            (Some(_), _) => "3",
            (None, [_, ..]) => "2",
            (None, []) => "1",
        };
        [("format", "policy-kernels policy"), ("version", version)].into_iter()
    }

    fn is_sealed(&self) -> bool {
        true
    }

    fn data_alignment(&self) -> usize {
        ALIGNMENT
    }
}
