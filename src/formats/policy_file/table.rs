//! The table at the start of a policy file's data. It says all that a reader needs, so that a chip
//! can skip the JSON header. `docs/policies.md` gives the format.

use crate::memory::{self, area};

pub(super) const MAGIC: u32 = u32::from_le_bytes(*b"PKPF");
pub(super) const VERSION: u32 = 1;
/// Only an integer policy has this version, so that older releases still read all others.
pub(super) const INTEGER_VERSION: u32 = 2;
/// Likewise for a policy with a residual.
pub(super) const ADAPTED_VERSION: u32 = 3;
/// The data and the weights start at a multiple of this many bytes, which is a cache line.
pub(super) const ALIGNMENT: usize = 64;
/// The words before the layers, which have five each.
pub(super) const FIXED_WORDS: usize = 10;

pub(super) const PLAIN: u32 = 0;
pub(super) const SQUASHED: u32 = 1;
pub(super) const CLIPPED: u32 = 2;
pub(super) const DISCRETE: u32 = 3;

pub(super) const HAS_SCALING: u32 = 1;
pub(super) const HAS_MEAN_LIMIT: u32 = 2;
pub(super) const HAS_RESCALE: u32 = 4;

/// The words after the magic number and the data's length. No version moves those, or its own word.
#[derive(Clone, Copy)]
pub(super) struct Table {
    pub(super) version: u32,
    /// 4 or 8.
    pub(super) number_bytes: u32,
    pub(super) observations: u32,
    pub(super) actions: u32,
    pub(super) layers: u32,
    pub(super) head: u32,
    pub(super) flags: u32,
    pub(super) examples: u32,
}

/// The tensors of numbers, in the order of their data. One with no values is left out of the file.
pub(super) const NAMES: [&str; 12] = [
    "weights",
    "scaling.mean",
    "scaling.deviation",
    "scaling.low",
    "scaling.high",
    "head.mean_limit",
    "head.low",
    "head.high",
    "head.scale",
    "head.offset",
    "examples.observations",
    "examples.actions",
];

impl Table {
    pub(super) fn from_words(words: [u32; FIXED_WORDS]) -> Self {
        let [_, _, version, number_bytes, observations, actions, layers, head, flags, examples] =
            words;
        Self { version, number_bytes, observations, actions, layers, head, flags, examples }
    }

    pub(super) fn to_words(self, data_len: u32) -> [u32; FIXED_WORDS] {
        let Self { version, number_bytes, observations, actions, layers, head, flags, examples } =
            self;
        [
            MAGIC,
            data_len,
            version,
            number_bytes,
            observations,
            actions,
            layers,
            head,
            flags,
            examples,
        ]
    }

    /// Whether this release knows its head and each of its flags.
    pub(super) fn is_known(&self) -> bool {
        self.head <= DISCRETE && self.flags <= HAS_SCALING | HAS_MEAN_LIMIT | HAS_RESCALE
    }

    /// With the layers and the padding.
    pub(super) fn byte_len(&self) -> usize {
        let words = area(5, self.layers as usize).saturating_add(FIXED_WORDS + ALIGNMENT / 4 - 1);
        area(words / (ALIGNMENT / 4), ALIGNMENT)
    }

    /// The length of each tensor in [`NAMES`].
    pub(super) fn lens(&self, parameters: usize) -> [usize; 12] {
        let (observations, actions) = (self.observations as usize, self.actions as usize);
        let with = |flag: u32, len: usize| if self.flags & flag == 0 { 0 } else { len };
        let (scaling, rescale) = (with(HAS_SCALING, observations), with(HAS_RESCALE, actions));
        let bounds = if matches!(self.head, SQUASHED | CLIPPED) { actions } else { 0 };
        let [seen, done] = [observations, actions].map(|len| area(self.examples as usize, len));
        let limit = with(HAS_MEAN_LIMIT, 1);
        [
            parameters, scaling, scaling, scaling, scaling, limit, bounds, bounds, rescale,
            rescale, seen, done,
        ]
    }

    /// The bytes from the start of the table to the end of the checksum.
    pub(super) fn data_len(&self, lens: &[usize]) -> usize {
        let numbers = area(
            memory::rolled(lens.iter()).fold(0, |sum, &len| len.saturating_add(sum)),
            self.number_bytes as usize,
        );
        memory::sum(&[self.byte_len(), numbers, 4])
    }
}
