//! A network as a list of layers.

use rand_core::Rng;

use super::layers::record::Record;
use super::layers::{Sizes, dense, norm};
use super::totals::{Acting, Placed, Totals};
use super::{Hidden, Layer};
use crate::error::{check_at_least, check_at_most, require};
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
        Self { outputs: unfinished.acting().outputs, ..unfinished }
    }

    /// Its layers, from the input on.
    pub fn layers(&self) -> impl Iterator<Item = Layer> + Clone + use<'a> {
        let network = *self;
        (0..).map_while(move |index| network.layer(index))
    }

    /// The length of the parameter slice.
    #[must_use]
    pub const fn parameter_len(&self) -> usize {
        self.acting().parameters
    }

    /// The length of a gradient, which covers the last parameters: those that are not frozen.
    #[must_use]
    pub const fn trainable_len(&self) -> usize {
        self.totals().trainable
    }

    /// The length of the recurrent layers' state. It is all zeros at the start of an episode.
    #[must_use]
    pub const fn state_len(&self) -> usize {
        self.acting().state
    }

    /// The scratch memory that [`step`](Self::step) needs, and so does a policy with this network.
    #[must_use]
    pub const fn acting_len(&self) -> usize {
        self.acting().scratch_len()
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

    #[inline(always)]
    pub(super) const fn layer(&self, index: usize) -> Option<Layer> {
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
        core::iter::from_fn(
            #[inline(always)]
            move || {
                let layer = self.layer(index)?;
                let placed = Placed { layer, inputs, sizes: layer.sizes(inputs) };
                (index, inputs) = (index + 1, placed.sizes.outputs);
                Some(placed)
            },
        )
    }

    /// The layer at `index`. Its width comes from the nearest one below that has its own.
    #[inline(always)]
    pub(super) fn place(&self, index: usize) -> Option<Placed> {
        let widths = (0..index).rev().filter_map(|below| Some(self.layer(below)?.outputs(0)));
        let inputs = { widths }.find(|&width| width > 0).unwrap_or(self.inputs);
        self.layer(index).map(|layer| Placed { layer, inputs, sizes: layer.sizes(inputs) })
    }

    #[inline(never)]
    fn check_layers(&self) -> Result<(), Error> {
        check_at_least("inputs", self.inputs, 1)?;
        check_at_least("layers", self.depth(), 1)?;
        check_at_least("outputs", self.outputs, 1)?;
        self.layers().try_for_each(Layer::check)?;
        check_at_most("frozen", self.frozen(), self.depth() - 1)
    }

    /// Checks the layers and the parameters for acting.
    #[inline]
    pub(crate) fn check<T>(&self, parameters: &[T]) -> Result<Acting, Error> {
        self.check_layers()?;
        let acting = self.acting();
        acting.check(self.outputs, parameters).map(|()| acting)
    }

    /// Checks that a batch can pass through the layers, forward and backward.
    #[inline]
    pub(super) fn check_trainable(&self) -> Result<Totals, Error> {
        self.check_layers()?;
        let totals = self.totals();
        let reason = "a GRU or an LSTM can only act, a step at a time";
        require(totals.acting.state == 0, "layers", reason).map(|()| totals)
    }
}

impl Network<'_> {
    /// Apart from [`totals`](Self::totals), so that firmware that only acts links only this part.
    #[inline(never)]
    pub(crate) const fn acting(&self) -> Acting {
        self.add_up().acting
    }

    #[inline(never)]
    pub(super) const fn totals(&self) -> Totals {
        self.add_up()
    }

    #[inline(always)]
    const fn add_up(&self) -> Totals {
        let mut acting = Acting {
            parameters: 0,
            state: 0,
            working: 0,
            rows: [0, self.inputs],
            outputs: self.inputs,
        };
        let (mut trainable, mut kept, mut deltas, mut index) = (0_usize, 0_usize, [0; 2], 0);
        while let Some(layer) = self.layer(index) {
            let placed =
                Placed { layer, inputs: acting.outputs, sizes: layer.sizes(acting.outputs) };
            let Sizes { outputs, parameters, state, working, .. } = placed.sizes;
            acting.parameters = acting.parameters.saturating_add(parameters);
            acting.state = acting.state.saturating_add(state);
            acting.working = max(acting.working, working);
            acting.rows[index % 2] = max(acting.rows[index % 2], outputs);

            if index >= self.frozen() {
                trainable = trainable.saturating_add(parameters);
            }
            kept = kept.saturating_add(memory::sum(&placed.kept()));
            if index + 1 < self.depth() || !matches!(layer.activation(), Activation::Identity) {
                deltas[index % 2] = max(deltas[index % 2], outputs);
            }
            if index == 0 && !matches!(layer, Layer::Dense { .. }) {
                deltas[1] = self.inputs;
            }
            (acting.outputs, index) = (outputs, index + 1);
        }
        Totals { acting, trainable, kept, deltas }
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
