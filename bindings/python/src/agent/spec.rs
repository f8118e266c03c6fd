//! What an agent is made from, as `_spec.py` describes it, and the memory that it lives in.

use std::path::Path;

use policy_kernels::learn::{Bounds, Shape};
use policy_kernels::nn::{Hidden, Layer};
use policy_kernels_agent::{self as shared, BufferKind, Method, Original, activation_named};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use self_cell::{MutBorrow, self_cell};

use crate::arrays::zeros_up_to;
use crate::command::files::{AnyPolicy, Contents};
use crate::error::{Outcome, refusal};

const MAX_LEARNER_GIB: u64 = 1;
const MAX_BUFFER_GIB: u64 = 8;

#[derive(FromPyObject)]
pub struct Spec {
    algorithm: String,
    observations: usize,
    privileged: usize,
    actions: usize,
    bounds: Option<(Vec<f32>, Vec<f32>)>,
    actor: Network,
    critic: Network,
    batch: usize,
    micro_batch: Option<usize>,
    buffer: String,
    capacity: usize,
    seed: u64,
    /// An adapter's policy file, and its limit.
    original: Option<(PyBackedBytes, f32)>,
}

#[derive(FromPyObject)]
struct Network {
    widths: Vec<usize>,
    activation: String,
    /// The kind, width and activation of each further layer.
    layers: Vec<(String, usize, String)>,
    frozen: usize,
}

impl Network {
    fn parse_layers(&self) -> Outcome<Vec<Layer>> {
        let parse = |(kind, width, activation): &(String, usize, String)| {
            let activation = activation_named(activation)?;
            match kind.as_str() {
                "dense" => Ok(Layer::dense(*width, activation)),
                "norm" => Ok(Layer::norm(activation)),
                "plain_norm" => Ok(Layer::plain_norm(activation)),
                _ => Err(refusal(format_args!("there is no kind of layer {kind:?}"))),
            }
        };
        self.layers.iter().map(parse).collect()
    }

    fn hidden<'a>(&'a self, layers: &'a [Layer]) -> Outcome<Hidden<'a>> {
        let plain = Hidden::new(&self.widths, activation_named(&self.activation)?);
        Ok(Hidden { layers, ..plain }.freeze(self.frozen))
    }
}

impl Spec {
    fn borrowed<'a>(&'a self, Parsed { layers, file }: &'a Parsed) -> Outcome<shared::Spec<'a>> {
        let original = match (file.as_ref().map(Contents::policy).transpose()?, &self.original) {
            (Some(AnyPolicy::F32(file)), &Some((_, limit))) => {
                Some(Original { policy: *file.policy(), limit })
            }
            (Some(_), _) => {
                return Err(refusal("policy: it is in float64, and an adapter in float32"));
            }
            (None, _) => None,
        };
        let shape =
            Shape::new(self.observations, self.actions, self.actor.hidden(&layers[0])?, self.batch);
        let shape = Shape { critic: self.critic.hidden(&layers[1])?, ..shape };
        let shape = self.micro_batch.map_or(shape, |rows| shape.with_micro_batch(rows));
        Ok(shared::Spec {
            method: Method::named(&self.algorithm, self.bounds.is_none())?,
            shape: shape.with_privileged(self.privileged),
            bounds: self.bounds.as_ref().map(|(low, high)| Bounds::new(low, high)).transpose()?,
            buffer: BufferKind::named(&self.buffer)?,
            capacity: self.capacity,
            seed: self.seed,
            original,
        })
    }
}

/// What a spec lends in another form than Python gave it.
struct Parsed {
    /// The actor's and the critic's.
    layers: [Vec<Layer>; 2],
    file: Option<Contents>,
}

pub struct Memory {
    spec: Spec,
    parsed: Parsed,
    learner: Vec<f32>,
    buffer: Vec<f32>,
}

type Borrower<'a> = shared::Agent<'a>;

self_cell! {
    /// An agent, with all that it borrows.
    pub struct Owned {
        owner: MutBorrow<Memory>,
        #[not_covariant]
        dependent: Borrower,
    }
}

impl Owned {
    pub fn from_spec(spec: Spec) -> Outcome<Self> {
        let layers = [spec.actor.parse_layers()?, spec.critic.parse_layers()?];
        let file = spec.original.as_ref().map(|(data, _)| Contents::new(Path::new("policy"), data));
        let parsed = Parsed { layers, file };
        let sizes = spec.borrowed(&parsed)?;
        let learner = zeros_up_to("the learner", sizes.memory_len(), MAX_LEARNER_GIB)?;
        let buffer = zeros_up_to("the buffer", sizes.buffer_len(), MAX_BUFFER_GIB)?;
        Self::try_new(MutBorrow::new(Memory { spec, parsed, learner, buffer }), |memory| {
            let Memory { spec, parsed, learner, buffer } = memory.borrow_mut();
            Ok(shared::Agent::new(learner, buffer, &spec.borrowed(parsed)?)?)
        })
    }
}
