//! Loading and exporting a plain `nn.Sequential`.

use super::Mlp;
use super::naming::{Naming, Slots, WRITER, Widths, check_activation, check_slots};
use crate::Real;
use crate::linalg::Activation;
use crate::safetensors::{Cause, Document, Error, File, Visit};

/// The state dict of an `nn.Sequential` of `nn.Linear` layers, with one kind of activation between
/// them. Other modules without parameters, such as dropout, leave no trace in a file.
///
/// ```
/// use policy_kernels::linalg::Activation;
/// use policy_kernels::nn::{Hidden, Mlp, Sequential};
/// use policy_kernels::safetensors::{Document, File};
///
/// let mlp = Mlp::new(2, Hidden::new(&[3], Activation::Tanh), 1);
/// let mut bytes = [0; 512];
/// mlp.state_dict(&[0.5_f32; 13], "").write_to(&mut bytes)?;
///
/// let saved = Sequential::new(File::parse(&bytes)?, "", Activation::Tanh)?;
/// let mut parameters = [0.0_f32; 13];
/// saved.load(&mut parameters)?;
/// assert_eq!((saved.network(), parameters), (mlp, [0.5; 13]));
/// # Ok::<(), policy_kernels::safetensors::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sequential<'a> {
    file: File<'a>,
    prefix: &'a str,
    widths: Widths,
    activation: Activation,
}

impl<'a> Sequential<'a> {
    /// Takes the depth and widths from the file. `prefix` is the module's path with its dot, such as
    /// `"net."`, or empty. A file does not hold the `activation`, so you must give it.
    pub fn new(file: File<'a>, prefix: &'a str, activation: Activation) -> Result<Self, Error> {
        check_activation(&file, activation)?;
        let widths = Widths::find(&file, prefix, &[])?;
        let adjacent = widths
            .positions
            .iter()
            .zip(widths.positions.iter().skip(1))
            .any(|(first, second)| second - first == 1);
        if adjacent && activation != Activation::Identity {
            return Err(
                Cause::Unsupported("two linear layers with no activation between them").into()
            );
        }
        Ok(Self { file, prefix, widths, activation })
    }

    /// The network's shape. If the module ended in an activation, apply that to its outputs.
    pub fn network(&self) -> Mlp<'_> {
        self.widths.mlp(self.activation)
    }

    /// Reads the parameters. Any other tensor under the prefix, such as a layer norm's, is an error.
    pub fn load<T: Real>(&self, parameters: &mut [T]) -> Result<(), Error> {
        self.network().check(parameters)?;
        let slots: Slots<'_> = &|visit| self.naming().for_each_slot(&self.network(), 0, visit);
        check_slots::<T>(&self.file, slots, &|name| name.starts_with(self.prefix))?;
        slots(&mut |slot| slot.read(parameters, &self.file))
    }

    /// A state dict with these parameters under the file's own names.
    pub fn with_parameters<'s, T: Real>(&'s self, parameters: &'s [T]) -> impl Document<T> {
        Export { naming: self.naming(), mlp: self.network(), parameters }
    }

    fn naming(&self) -> Naming<'_> {
        Naming { body: self.prefix, positions: &self.widths.positions, heads: &[] }
    }
}

impl<'a> Mlp<'a> {
    /// The state dict of an `nn.Sequential` in which these layers alternate with their activations.
    pub fn state_dict<T: Real>(self, parameters: &'a [T], prefix: &'a str) -> impl Document<T> {
        Export {
            naming: Naming { body: prefix, positions: &[], heads: &[] },
            mlp: self,
            parameters,
        }
    }
}

struct Export<'a, T> {
    naming: Naming<'a>,
    mlp: Mlp<'a>,
    parameters: &'a [T],
}

impl<T: Real> Document<T> for Export<'_, T> {
    fn for_each_record(&self, visit: Visit<'_, T>) -> Result<(), Error> {
        self.mlp.check(self.parameters)?;
        self.naming.for_each_slot(&self.mlp, 0, &mut |slot| visit(&slot.record(self.parameters)?))
    }

    fn metadata(&self) -> impl Iterator<Item = (&str, &str)> {
        [WRITER, ("activation", self.mlp.hidden.activation.name())].into_iter()
    }
}
