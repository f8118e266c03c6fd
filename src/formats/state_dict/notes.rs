//! What an export notes in its metadata, because tensors cannot show it.

use crate::Real;
use crate::formats::safetensors::{Cause, Error, File, numbers};
use crate::linalg::Activation;

/// Marks the metadata as this crate's, since another writer's keys may mean other things.
pub(crate) const WRITER: (&str, &str) = ("writer", "policy-kernels");
pub(crate) const ACTIVATION: &str = "activation";
/// Those that a name is enough for. Leaky ReLU has PyTorch's default slope.
pub(crate) const ACTIVATIONS: [Activation; 9] = {
    use Activation::{Elu, Gelu, GeluTanh, Identity, LeakyRelu, Relu, Sigmoid, Silu, Tanh};
    [Identity, Relu, Tanh, Sigmoid, Elu, Silu, Gelu, GeluTanh, LeakyRelu(0.01)]
};

/// A file's notes. Another writer's file has none.
#[derive(Clone, Copy)]
pub(crate) struct Notes<'f, 'a>(pub(crate) &'f File<'a>);

impl<'a> Notes<'_, 'a> {
    pub(crate) fn are_ours(self) -> bool {
        self.0.metadata(WRITER.0) == Some(WRITER.1)
    }

    pub(crate) fn text(self, key: &str) -> Option<&'a str> {
        self.0.metadata(key).filter(|_| self.are_ours())
    }

    /// Refuses a note that says something other than `value`.
    pub(crate) fn check(self, key: &'static str, value: &str) -> Result<(), Error> {
        match self.text(key) {
            Some(noted) if noted != value => Err(Cause::Mismatch(key).into()),
            _ => Ok(()),
        }
    }

    /// The one of `choices` that the note names.
    pub(crate) fn choice<C: Copy>(
        self,
        key: &'static str,
        choices: &[C],
        name: fn(C) -> &'static str,
    ) -> Result<C, Error> {
        let noted = self.text(key).ok_or(Cause::NotNoted(key))?;
        let found = choices.iter().copied().find(|&choice| name(choice) == noted);
        Ok(found.ok_or(Cause::BadNote(key))?)
    }

    pub(crate) fn activation(self) -> Result<Activation, Error> {
        self.choice(ACTIVATION, &ACTIVATIONS, Activation::name)
    }

    /// Reads a list of as many numbers as `out` holds.
    pub(crate) fn read<T: Real>(self, key: &'static str, out: &mut [T]) -> Result<(), Error> {
        let mut noted = numbers::read(self.text(key).ok_or(Cause::NotNoted(key))?);
        for out in out {
            *out = noted.next().flatten().ok_or(Cause::BadNote(key))?;
        }
        noted.next().map_or(Ok(()), |_| Err(Cause::BadNote(key).into()))
    }

    pub(crate) fn number<T: Real>(self, key: &'static str) -> Result<Option<T>, Error> {
        let mut value = [T::ZERO];
        self.text(key).map(|_| self.read(key, &mut value).map(|()| value[0])).transpose()
    }

    /// Refuses a note that lists other numbers. They are compared in `f32`, as precisions may differ.
    pub(crate) fn check_list<T: Real>(self, key: &'static str, values: &[T]) -> Result<(), Error> {
        let values = values.iter().map(|value| Some(value.to_f32()));
        match self.text(key) {
            Some(noted) if !numbers::read(noted).eq(values) => Err(Cause::Mismatch(key).into()),
            _ => Ok(()),
        }
    }
}
