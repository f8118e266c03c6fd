//! Which tensors of a PyTorch state dict hold which of an MLP's parameters.

use core::ops::Range;

use super::keys;
use super::notes::ACTIVATIONS;
use crate::error::require;
use crate::formats::MAX_LAYERS;
use crate::formats::safetensors::{Cause, Error, File, Name, Record, name};
use crate::linalg::Activation;
use crate::memory::DebugUnwrap;
use crate::nn::{Hidden, Mlp};
use crate::{Domain, Real};

/// The names of a network's layers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Naming<'a> {
    /// The prefix of the `nn.Sequential` that holds them.
    pub(crate) body: &'a str,
    /// Their positions in it. Where this ends, they go on as 0, 2, 4 and so on.
    pub(crate) positions: &'a [u16],
    /// The modules that share out the last layer's rows, if that is not in the body.
    pub(crate) heads: &'a [&'a str],
}

/// One tensor, and its place among the parameters.
pub(crate) struct Slot {
    pub(crate) name: Name,
    pub(crate) rows: usize,
    /// `None` for a vector.
    pub(crate) columns: Option<usize>,
    pub(crate) range: Range<usize>,
}

impl Slot {
    fn shape(&self) -> heapless::Vec<usize, 2> {
        match self.columns {
            Some(columns) => heapless::Vec::from_array([self.rows, columns]),
            None => heapless::Vec::from_array([self.rows]),
        }
    }

    /// The same tensor, at another place among the parameters.
    pub(crate) fn moved_to(&self, start: usize) -> Self {
        Self { name: self.name.clone(), range: start..start + self.range.len(), ..*self }
    }

    /// Checks that the file has this tensor, with numbers that a learner would accept.
    pub(crate) fn check<T: Real>(&self, file: &File<'_>) -> Result<(), Error> {
        keys::get(file, &self.name)?.with_shape(&self.shape())?.check::<T>(Domain::Moderate)
    }

    pub(crate) fn read<T: Real>(&self, parameters: &mut [T], file: &File<'_>) -> Result<(), Error> {
        keys::get(file, &self.name)?.read(parameters.get_mut(self.range.clone()).debug_unwrap())
    }

    pub(crate) fn record<'p, T: Real>(
        &self,
        name: &str,
        parameters: &'p [T],
    ) -> Result<Record<'p, T>, Error> {
        Record::new(name, &self.shape(), parameters.get(self.range.clone()).debug_unwrap())
    }
}

/// Something that visits slots, one at a time, which takes far less stack than an iterator would.
pub(crate) type Slots<'a> = &'a dyn Fn(VisitSlot<'_>) -> Result<(), Error>;
pub(crate) type VisitSlot<'a> = &'a mut dyn FnMut(&Slot) -> Result<(), Error>;

impl Naming<'_> {
    /// Refuses weights whose product through the layers would overflow, as `Model::set_weights` does.
    pub(crate) fn check_gain<T: Real>(&self, mlp: &Mlp<'_>, file: &File<'_>) -> Result<(), Error> {
        let mut gain = T::ONE;
        self.for_each_slot(mlp, 0, &mut |slot| {
            if slot.columns.is_some() {
                let values = keys::get(file, &slot.name)?;
                gain *=
                    values.values::<T>()?.fold(T::ONE, |most, value| most.at_least(value.abs()));
            }
            let verdict =
                require(gain <= T::MODERATE, "weights", "so large that the network would overflow");
            verdict.map_err(|error| Cause::Invalid(error).at(&slot.name))
        })
    }

    /// Visits the tensors of `mlp`, whose parameters begin at `start`.
    pub(crate) fn for_each_slot(
        &self,
        mlp: &Mlp<'_>,
        mut start: usize,
        visit: VisitSlot<'_>,
    ) -> Result<(), Error> {
        if !mlp.hidden.layers.is_empty() || !ACTIVATIONS.contains(&mlp.hidden.activation) {
            let structure =
                "a state dict of other than dense layers with one of PyTorch's default activations";
            return Err(Cause::Unsupported(structure).into());
        }
        let network = mlp.network();
        for (index, layer) in network.placed().enumerate() {
            let heads = if index + 1 == network.depth() { self.heads } else { &[] };
            let position = self.positions.get(index).map_or(2 * index, |&position| position.into());
            let rows = layer.sizes.outputs / heads.len().max(1);
            debug_assert_eq!(rows * heads.len().max(1), layer.sizes.outputs);
            for (kind, columns) in [("weight", Some(layer.inputs)), ("bias", None)] {
                for piece in 0..heads.len().max(1) {
                    let name = match heads.get(piece) {
                        Some(head) => name(format_args!("{head}.{kind}")),
                        None => name(format_args!("{}{position}.{kind}", self.body)),
                    };
                    let end = start.saturating_add(rows.saturating_mul(columns.unwrap_or(1)));
                    visit(&Slot {
                        name: name?,
                        rows,
                        columns,
                        range: core::mem::replace(&mut start, end)..end,
                    })?;
                }
            }
        }
        Ok(())
    }
}

/// A network's depth and widths, as a file has them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Widths {
    pub(crate) positions: heapless::Vec<u16, MAX_LAYERS>,
    /// The inputs, then each layer's outputs.
    sizes: heapless::Vec<usize, { MAX_LAYERS + 2 }>,
}

impl Widths {
    pub(crate) fn find(file: &File<'_>, body: &str, heads: &[&str]) -> Result<Self, Error> {
        let mut positions = heapless::Vec::<u16, MAX_LAYERS>::new();
        file.for_each(|tensor| {
            let position = keys::after(tensor.name, body).and_then(keys::position);
            let Some(position) = position else { return Ok(()) };
            let place = positions.partition_point(|&earlier| earlier < position);
            positions
                .insert(place, position)
                .map_err(|_| Cause::Unsupported("more than 32 layers").at(tensor.name))
        })?;
        if positions.is_empty() && heads.is_empty() {
            return Err(Cause::Missing.at(&name(format_args!("{body}0.weight"))?));
        }

        let mut sizes = heapless::Vec::new();
        let in_body =
            positions.iter().map(|position| (name(format_args!("{body}{position}.weight")), 1));
        for (weight, pieces) in in_body
            .chain(heads.first().map(|head| (name(format_args!("{head}.weight")), heads.len())))
        {
            let weight = keys::get(file, &weight?)?;
            let &[outputs @ 1..=u32::MAX, inputs @ 1..=u32::MAX] = weight.shape.as_slice() else {
                return Err(Cause::Unsupported("a layer other than nn.Linear").at(weight.name));
            };
            // Checked here, so that no file can claim more parameters than it holds.
            let below = sizes.last().copied().unwrap_or(inputs as usize);
            weight.with_shape(&[outputs as usize, below])?;
            for size in [below, (outputs as usize).saturating_mul(pieces)]
                .into_iter()
                .skip(sizes.len().min(1))
            {
                sizes.push(size).ok().debug_unwrap();
            }
        }
        Ok(Self { positions, sizes })
    }

    /// For layers that must alternate with their activations, as SB3's do.
    pub(crate) fn alternating(file: &File<'_>, naming: Naming<'_>) -> Result<Self, Error> {
        let widths = Self::find(file, naming.body, naming.heads)?;
        match (0..).zip(&widths.positions).find(|&(index, &position)| position != 2 * index) {
            Some((_, position)) => {
                let cause =
                    Cause::Unsupported("a module between layers, such as LayerNorm or dropout");
                Err(cause.at(&name(format_args!("{}{position}.weight", naming.body))?))
            }
            None => Ok(widths),
        }
    }

    pub(crate) fn mlp(&self, activation: Activation) -> Mlp<'_> {
        match self.sizes.as_slice() {
            [inputs, hidden @ .., outputs] => {
                Mlp::new(*inputs, Hidden::new(hidden, activation), *outputs)
            }
            _ => Mlp::new(0, Hidden::new(&[], activation), 0),
        }
    }
}

/// Checks every slot, and that no other tensor for which `concerns` holds is in the file.
pub(crate) fn check_slots<T: Real>(
    file: &File<'_>,
    slots: Slots<'_>,
    concerns: &dyn Fn(&str) -> bool,
) -> Result<(), Error> {
    file.for_each(|tensor| {
        let mut has_place = !concerns(tensor.name);
        slots(&mut |slot| {
            has_place |= keys::is(tensor.name, &slot.name);
            Ok(())
        })?;
        if has_place { Ok(()) } else { Err(Cause::Unexpected.at(tensor.name)) }
    })?;
    slots(&mut |slot| slot.check::<T>(file))
}
