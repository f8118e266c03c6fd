//! A network as a list of layers, and the memory that it needs.

use rand_core::Rng;

use super::layers::record::Record;
use super::layers::{Sizes, dense, norm};
use super::{Hidden, Layer};
use crate::error::{check_at_least, check_at_most, check_len, require};
use crate::linalg::Activation;
use crate::memory::{self, DebugUnwrap, area, max};
use crate::{Error, Real};

/// A list of layers. It holds no numbers itself: its parameters are one slice, layer by layer.
///
/// ```
/// use policy_kernels::linalg::Activation::{Identity, Relu};
/// use policy_kernels::nn::{Layer, Network};
///
/// const NET: Network =
///     Network::new(22, &[Layer::dense(16, Relu), Layer::Gru { size: 16 }, Layer::dense(4, Identity)]);
/// let parameters = [0.01_f32; NET.parameter_len()];
/// let (mut state, mut scratch) = ([0.0; NET.state_len()], [0.0; NET.acting_len()]);
///
/// let first = NET.step(&mut scratch, &parameters, &[1.0; 22], &mut state)?[0];
/// assert!(NET.step(&mut scratch, &parameters, &[1.0; 22], &mut state)?[0] > first);
/// state.fill(0.0); // A new episode.
/// assert_eq!(NET.step(&mut scratch, &parameters, &[1.0; 22], &mut state)?[0], first);
/// # Ok::<(), policy_kernels::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Network<'a> {
    /// The number of values in a row of input.
    pub inputs: usize,
    /// The number of values in a row of output, which follows from the layers.
    pub outputs: usize,
    list: List<'a>,
}

#[derive(Clone, Copy, Debug)]
enum List<'a> {
    /// These, then a dense layer with no activation.
    Hidden(Hidden<'a>),
    Layers(&'a [Layer]),
    #[cfg_attr(not(feature = "safetensors"), expect(dead_code, reason = "only files have these"))]
    Records(&'a [Record]),
}

/// A layer in its place.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    pub(crate) layer: Layer,
    pub(crate) inputs: usize,
    pub(crate) sizes: Sizes,
}

impl Placed {
    /// The widths of the columns that a forward pass keeps: the layer's own two, the activation's input
    /// if its gradient needs that, and the output.
    #[inline]
    pub(super) const fn kept(&self) -> [usize; 4] {
        let Sizes { kept: [first, second], outputs, .. } = self.sizes;
        [first, second, if self.layer.activation().keeps_input() { outputs } else { 0 }, outputs]
    }
}

/// Sums and maxima over the layers, for one row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Totals {
    pub(crate) parameters: usize,
    pub(crate) trainable: usize,
    pub(crate) state: usize,
    pub(super) working: usize,
    pub(super) kept: usize,
    /// The outputs of even layers, and of odd ones with the input, take turns in two buffers.
    pub(super) rows: [usize; 2],
    /// So do the gradients at them, but for those that the caller's slices hold.
    pub(super) deltas: [usize; 2],
    outputs: usize,
}

impl Totals {
    pub(crate) const fn acting_len(&self) -> usize {
        memory::sum(&[self.rows[0], self.rows[1], self.working, self.state])
    }

    pub(crate) fn check_trainable(&self) -> Result<(), Error> {
        require(self.state == 0, "layers", "a GRU or an LSTM can only act, a step at a time")
    }
}

impl<'a> Network<'a> {
    /// A network of at least one layer.
    #[must_use]
    pub const fn new(inputs: usize, layers: &'a [Layer]) -> Self {
        Self::of(inputs, List::Layers(layers))
    }

    #[inline]
    pub(super) const fn with_linear_output(
        inputs: usize,
        hidden: Hidden<'a>,
        outputs: usize,
    ) -> Self {
        Self { inputs, outputs, list: List::Hidden(hidden) }
    }

    /// `None` if a record is of a kind that this release does not know.
    #[cfg(feature = "safetensors")]
    pub(crate) fn from_records(inputs: usize, records: &'a [Record]) -> Option<Self> {
        let is_known =
            memory::rolled(records.iter()).all(|record| Layer::from_record(record).is_some());
        is_known.then(|| Self::of(inputs, List::Records(records)))
    }

    const fn of(inputs: usize, list: List<'a>) -> Self {
        let unfinished = Self { inputs, outputs: 0, list };
        Self { outputs: unfinished.totals().outputs, ..unfinished }
    }

    /// Its layers, from the input on.
    pub fn layers(&self) -> impl Iterator<Item = Layer> + Clone + use<'a> {
        let network = *self;
        (0..).map_while(move |index| network.layer(index))
    }

    /// The length of the parameter slice.
    #[must_use]
    pub const fn parameter_len(&self) -> usize {
        self.totals().parameters
    }

    /// The length of a gradient, which covers the last parameters: those that are not frozen.
    #[must_use]
    pub const fn trainable_len(&self) -> usize {
        self.totals().trainable
    }

    /// The length of the recurrent layers' state. It is all zeros at the start of an episode.
    #[must_use]
    pub const fn state_len(&self) -> usize {
        self.totals().state
    }

    /// The scratch memory that [`step`](Self::step) needs, and so does a policy with this network.
    #[must_use]
    pub const fn acting_len(&self) -> usize {
        self.totals().acting_len()
    }

    /// The memory that [`forward`](Self::forward) needs for `batch` rows.
    #[must_use]
    pub const fn activation_len(&self, batch: usize) -> usize {
        area(batch, self.totals().kept)
    }

    /// The memory that a backward pass needs for `batch` rows.
    #[must_use]
    pub const fn scratch_len(&self, batch: usize) -> usize {
        area(batch, memory::sum(&self.totals().deltas))
    }

    /// Draws each layer's parameters as PyTorch does by default.
    pub fn initialize<T: Real>(
        &self,
        mut parameters: &mut [T],
        rng: &mut impl Rng,
    ) -> Result<(), Error> {
        self.check(parameters)?;
        for Placed { layer, inputs, sizes } in self.placed() {
            let own = parameters.split_off_mut(..sizes.parameters).debug_unwrap();
            match layer {
                Layer::Dense { .. } => dense::initialize(own, inputs, rng),
                Layer::Gru { size } | Layer::Lstm { size } => dense::initialize(own, size, rng),
                Layer::Norm { .. } | Layer::Activate(_) => norm::initialize(own),
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) const fn depth(&self) -> usize {
        match self.list {
            List::Hidden(hidden) => hidden.len() + 1,
            List::Layers(layers) => layers.len(),
            List::Records(records) => records.len(),
        }
    }

    /// How many leading layers do not learn.
    #[inline]
    pub(crate) const fn frozen(&self) -> usize {
        if let List::Hidden(hidden) = self.list { hidden.frozen } else { 0 }
    }

    #[inline]
    const fn layer(&self, index: usize) -> Option<Layer> {
        match &self.list {
            List::Hidden(hidden) if index == hidden.len() => {
                Some(Layer::dense(self.outputs, Activation::Identity))
            }
            List::Hidden(hidden) => hidden.get(index),
            List::Layers(layers) if index < layers.len() => Some(layers[index]),
            List::Records(records) if index < records.len() => Layer::from_record(&records[index]),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn placed(&self) -> impl Iterator<Item = Placed> {
        let (mut index, mut inputs) = (0, self.inputs);
        core::iter::from_fn(move || {
            let layer = self.layer(index)?;
            let placed = Placed { layer, inputs, sizes: layer.sizes(inputs) };
            (index, inputs) = (index + 1, placed.sizes.outputs);
            Some(placed)
        })
    }

    /// The layer at `index`. Its width comes from the nearest one below that has its own.
    #[inline]
    pub(super) fn place(&self, index: usize) -> Option<Placed> {
        let widths = (0..index).rev().filter_map(|below| Some(self.layer(below)?.outputs(0)));
        let inputs = { widths }.find(|&width| width > 0).unwrap_or(self.inputs);
        self.layer(index).map(|layer| Placed { layer, inputs, sizes: layer.sizes(inputs) })
    }

    #[inline(never)]
    pub(crate) fn check_shape(&self) -> Result<Totals, Error> {
        check_at_least("inputs", self.inputs, 1)?;
        check_at_least("layers", self.depth(), 1)?;
        check_at_least("outputs", self.outputs, 1)?;
        self.layers().try_for_each(Layer::check)?;
        check_at_most("frozen", self.frozen(), self.depth() - 1)?;
        let totals = self.totals();
        require(totals.outputs == self.outputs, "outputs", "the layers give another number")?;
        Ok(totals)
    }

    #[inline]
    pub(crate) fn check<T>(&self, parameters: &[T]) -> Result<Totals, Error> {
        let totals = self.check_shape()?;
        check_len("parameters", parameters, totals.parameters).map(|()| totals)
    }

    #[inline(never)]
    pub(crate) const fn totals(&self) -> Totals {
        let mut totals = Totals {
            parameters: 0,
            trainable: 0,
            state: 0,
            working: 0,
            kept: 0,
            rows: [0, self.inputs],
            deltas: [0; 2],
            outputs: self.inputs,
        };
        let mut index = 0;
        while let Some(layer) = self.layer(index) {
            let placed =
                Placed { layer, inputs: totals.outputs, sizes: layer.sizes(totals.outputs) };
            let Sizes { outputs, parameters, state, working, .. } = placed.sizes;
            totals.parameters = totals.parameters.saturating_add(parameters);
            if index >= self.frozen() {
                totals.trainable = totals.trainable.saturating_add(parameters);
            }
            totals.state = totals.state.saturating_add(state);
            totals.working = max(totals.working, working);
            totals.kept = totals.kept.saturating_add(memory::sum(&placed.kept()));
            totals.rows[index % 2] = max(totals.rows[index % 2], outputs);
            if index + 1 < self.depth() || !matches!(layer.activation(), Activation::Identity) {
                totals.deltas[index % 2] = max(totals.deltas[index % 2], outputs);
            }
            if index == 0 && !matches!(layer, Layer::Dense { .. }) {
                totals.deltas[1] = self.inputs;
            }
            (totals.outputs, index) = (outputs, index + 1);
        }
        totals
    }
}

/// Two networks are equal if their layers are, however they were written.
impl PartialEq for Network<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.inputs, self.frozen()) == (other.inputs, other.frozen())
            && self.layers().eq(other.layers())
    }
}

impl Eq for Network<'_> {}
