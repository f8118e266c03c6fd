//! Loading and exporting a plain `nn.Sequential` or `nn.ModuleList`.

use super::keys;
use super::naming::{Naming, Slots, Widths, check_slots};
use super::notes::{ACTIVATION, Notes, WRITER};
use crate::Real;
use crate::formats::safetensors::{Cause, Document, Error, File, Visit, name};
use crate::linalg::Activation;
use crate::nn::Mlp;

/// The state dict of an `nn.Sequential` or `nn.ModuleList` of `nn.Linear` layers, with one kind of
/// activation between them.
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
    /// The container's path: the prefix, or one below it.
    body: &'a str,
    widths: Widths,
    activation: Activation,
}

impl<'a> Sequential<'a> {
    /// Takes the depth and widths from the file. `prefix` is the module's path with its dot, such as
    /// `"net."`, or empty. A file does not hold the `activation`, so you must give it.
    ///
    /// A module without weights shows only as a gap in the layers' numbers. It could be a layer norm,
    /// so a gap is an error. If you know better, use [`ignoring_gaps`](Self::ignoring_gaps).
    pub fn new(file: File<'a>, prefix: &'a str, activation: Activation) -> Result<Self, Error> {
        let saved = Self::ignoring_gaps(file, prefix, activation)?;
        // This crate ran its own exports with nothing in the gaps.
        if !Notes(&file).are_ours() {
            let mut latest = 0;
            for &position in &saved.widths.positions {
                if position > latest {
                    return Err(
                        Cause::Gap.at(&name(format_args!("{}{position}.weight", saved.body))?)
                    );
                }
                latest = position.saturating_add(2);
            }
        }
        Ok(saved)
    }

    /// Like [`new`](Self::new), for a module whose other members change nothing when it is evaluated,
    /// such as `nn.Dropout` and `nn.Flatten`.
    pub fn ignoring_gaps(
        file: File<'a>,
        prefix: &'a str,
        activation: Activation,
    ) -> Result<Self, Error> {
        Notes(&file).check(ACTIVATION, activation.name())?;
        let body = find_body(&file, prefix)?;
        let widths = Widths::find(&file, body, &[])?;
        // The layers of an `nn.ModuleList` are all adjacent, and `forward` applies the activation.
        let mut steps = widths.positions.iter().zip(widths.positions.iter().skip(1));
        let is_adjacent = |(first, second): (&u16, &u16)| second - first == 1;
        let is_mixed = steps.clone().any(is_adjacent) && !steps.all(is_adjacent);
        if is_mixed && activation != Activation::Identity {
            return Err(
                Cause::Unsupported("two linear layers with no activation between them").into()
            );
        }
        Ok(Self { file, prefix, body, widths, activation })
    }

    /// The network's shape. If the module ended in an activation, apply that to its outputs.
    #[must_use]
    pub fn network(&self) -> Mlp<'_> {
        self.widths.mlp(self.activation)
    }

    /// Reads the parameters. Any other tensor under the prefix, such as a layer norm's, is an error.
    pub fn load<T: Real>(&self, parameters: &mut [T]) -> Result<(), Error> {
        self.network().network().check(parameters)?;
        let slots: Slots<'_> = &|visit| self.naming().for_each_slot(&self.network(), 0, visit);
        check_slots::<T>(&self.file, slots, &|key| keys::is_under(key, self.prefix))?;
        slots(&mut |slot| slot.read(parameters, &self.file))
    }

    /// A state dict with these parameters under the file's own names.
    pub fn with_parameters<'s, T: Real>(&'s self, parameters: &'s [T]) -> impl Document<T> {
        Export { naming: self.naming(), mlp: self.network(), parameters, original: Some(self.file) }
    }

    fn naming(&self) -> Naming<'_> {
        Naming { body: self.body, positions: &self.widths.positions, heads: &[] }
    }
}

/// The path of the layers' container: `prefix` itself, or a member such as `layers.` below it.
fn find_body<'a>(file: &File<'a>, prefix: &'a str) -> Result<&'a str, Error> {
    let first = |wanted: fn(&str) -> bool| {
        keys::first(file, &|key| keys::after(key, prefix).is_some_and(wanted))
    };
    if first(|rest| keys::position(rest).is_some()).is_some() {
        return Ok(prefix);
    }
    let Some(key) = first(|rest| rest.ends_with("weight")) else { return Ok(prefix) };
    keys::after(key, prefix).and_then(|rest| keys::container(key, rest)).ok_or_else(|| {
        Cause::Unsupported("layers that are not all in one nn.Sequential or nn.ModuleList").at(key)
    })
}

impl<'a> Mlp<'a> {
    /// The state dict of an `nn.Sequential` in which these layers alternate with their activations.
    pub fn state_dict<T: Real>(self, parameters: &'a [T], prefix: &'a str) -> impl Document<T> {
        Export {
            naming: Naming { body: prefix, positions: &[], heads: &[] },
            mlp: self,
            parameters,
            original: None,
        }
    }
}

struct Export<'a, T> {
    naming: Naming<'a>,
    mlp: Mlp<'a>,
    parameters: &'a [T],
    /// The file whose spelling of the names is kept.
    original: Option<File<'a>>,
}

impl<T: Real> Document<T> for Export<'_, T> {
    fn for_each_record(&self, visit: Visit<'_, T>) -> Result<(), Error> {
        self.mlp.network().check(self.parameters)?;
        self.naming.for_each_slot(&self.mlp, 0, &mut |slot| {
            let spelled = match &self.original {
                Some(file) => keys::get(file, &slot.name)?.name,
                None => &slot.name,
            };
            visit(&slot.record(spelled, self.parameters)?)
        })
    }

    fn metadata(&self) -> impl Iterator<Item = (&str, &str)> {
        [WRITER, (ACTIVATION, self.mlp.hidden.activation.name())].into_iter()
    }
}
