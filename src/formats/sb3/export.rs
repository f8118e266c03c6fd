//! Writing a learner's model as a state dict.

use core::slice;

use super::names::{NOT_IN_SB3, TARGETS, WEIGHTS, for_each_slot};
use super::settings::{ALGORITHM, BOUNDS, LOG_TEMPERATURE, Normalization};
use crate::Real;
use crate::formats::safetensors::{Cause, Document, Error, Visit, VisitNumbers};
use crate::formats::state_dict::notes::{ACTIVATION, WRITER};
use crate::learn::{Algorithm, Model};
use crate::learners::part::{Part, Parts, Place, place_target};
use crate::linalg::Activation;

impl<T: Real> Model<'_, T> {
    /// The networks as a file that SB3's `policy.load_state_dict` accepts. Its metadata holds the
    /// algorithm, the activation, the bounds, the normaliser and SAC's temperature.
    pub fn state_dict(&self) -> impl Document<T> {
        Export(self)
    }
}

struct Export<'m, 'a, T>(&'m Model<'a, T>);

impl<T: Real> Document<T> for Export<'_, '_, T> {
    fn for_each_record(&self, visit: Visit<'_, T>) -> Result<(), Error> {
        let (model, Model { algorithm, parts, .. }) = (self.0, self.0);
        if matches!(algorithm, Algorithm::Stream | Algorithm::Adapter) {
            return Err(Cause::Unsupported(NOT_IN_SB3).into());
        }
        if !all_use(parts, self.activation()) {
            return Err(
                Cause::Unsupported("an actor and a critic with different activations").into()
            );
        }
        model.normalizer().check_widths()?;
        if parts[0]
            .network()
            .is_some_and(|actor| actor.inputs != model.normalizer().observations.width())
        {
            return Err(Cause::Unsupported("a state dict with a privileged critic").into());
        }
        for_each_slot(*algorithm, parts, WEIGHTS, &mut |slot| {
            visit(&slot.record(&slot.name, model.parameters())?)
        })?;
        for_each_slot(*algorithm, parts, TARGETS, &mut |slot| {
            let (start, values) = match place_target(parts, slot.range.start) {
                Place::Frozen(start) => (start, model.parameters()),
                Place::Target(start) => (start, model.targets()),
            };
            visit(&slot.moved_to(start).record(&slot.name, values)?)
        })
    }

    fn metadata(&self) -> impl Iterator<Item = (&str, &str)> {
        [WRITER, (ALGORITHM, self.0.algorithm.name()), (ACTIVATION, self.activation().name())]
            .into_iter()
            .chain(self.normalization().switches())
    }

    fn for_each_list(&self, visit: VisitNumbers<'_, T>) -> Result<(), Error> {
        if let Some(bounds) = self.0.bounds {
            visit(BOUNDS[0], bounds.low())?;
            visit(BOUNDS[1], bounds.high())?;
        }
        if let (Algorithm::Sac, Some(log_alpha)) = (self.0.algorithm, self.0.parameters().last()) {
            visit(LOG_TEMPERATURE, slice::from_ref(log_alpha))?;
        }
        let normalization = self.normalization();
        // Settings that `StateDict` would refuse must not reach a file.
        normalization.config().check()?;
        normalization.lists().try_for_each(|(key, list)| visit(key, list))
    }
}

impl<T: Real> Export<'_, '_, T> {
    fn activation(&self) -> Activation {
        self.0.parts[0].network().map_or(Activation::Identity, |mlp| mlp.hidden.activation)
    }

    fn normalization(&self) -> Normalization<'_, T> {
        let normalizer = self.0.normalizer();
        if !(normalizer.config.observations || normalizer.config.rewards) {
            return Normalization::None;
        }
        Normalization::VecNormalize {
            config: normalizer.config,
            observations: normalizer.observations.statistics(),
            returns: normalizer.returns.statistics(),
        }
    }
}

/// SB3 has one activation for all of a policy's networks.
pub(super) fn all_use(parts: &Parts<'_>, activation: Activation) -> bool {
    parts.iter().filter_map(Part::network).all(|mlp| mlp.hidden.activation == activation)
}
