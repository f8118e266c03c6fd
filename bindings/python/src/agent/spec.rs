//! What an agent is made from, as `_spec.py` describes it, and the memory that it lives in.

use policy_kernels::learn::{Bounds, Shape};
use policy_kernels::nn::{Hidden, Layer};
use policy_kernels_agent::{self as shared, BufferKind, Method, activation_named};
use pyo3::prelude::*;
use self_cell::{MutBorrow, self_cell};

use crate::arrays::zeros_up_to;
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
    /// `layers` are the actor's and the critic's, parsed.
    fn borrowed<'a>(&'a self, layers: &'a [Vec<Layer>; 2]) -> Outcome<shared::Spec<'a>> {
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
        })
    }
}

pub struct Memory {
    spec: Spec,
    layers: [Vec<Layer>; 2],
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
        let sizes = spec.borrowed(&layers)?;
        let learner = zeros_up_to("the learner", sizes.memory_len(), MAX_LEARNER_GIB)?;
        let buffer = zeros_up_to("the buffer", sizes.buffer_len(), MAX_BUFFER_GIB)?;
        Self::try_new(MutBorrow::new(Memory { spec, layers, learner, buffer }), |memory| {
            let Memory { spec, layers, learner, buffer } = memory.borrow_mut();
            Ok(shared::Agent::new(learner, buffer, &spec.borrowed(layers)?)?)
        })
    }
}
