//! The words in front of a file. They are written last, and so commit it.

use crate::formats::safetensors::{CRC_32, unseal};

const MAGIC: u32 = u32::from_le_bytes(*b"PKF1");
/// The CRC-32 of any bytes that end in their own CRC-32.
const RESIDUE: u32 = 0x2144_df1c;

#[derive(Clone, Copy, Debug)]
pub(super) struct Label {
    /// Where it lies in the ring. This is not stored.
    pub(super) position: u32,
    pub(super) sequence: u32,
    /// The file's length.
    pub(super) len: u32,
    /// The file's CRC-32.
    pub(super) checksum: u32,
}

impl Label {
    pub(super) const BYTES: usize = 20;

    pub(super) fn to_bytes(self) -> [u8; Self::BYTES] {
        let words = [MAGIC, self.sequence, self.len, self.checksum].map(u32::to_le_bytes);
        let [a, b, c, d] = words;
        bytemuck::cast([a, b, c, d, CRC_32.checksum(words.as_flattened()).to_le_bytes()])
    }

    pub(super) fn from_bytes(bytes: &[u8; Self::BYTES], position: u32) -> Option<Self> {
        let words = unseal(bytes).ok()?.as_chunks().0.first_chunk()?;
        let [magic, sequence, len, checksum] = words.map(u32::from_le_bytes);
        (magic == MAGIC).then_some(Self { position, sequence, len, checksum })
    }

    /// Whether a file with this checksum also passes its own, in its last four bytes.
    pub(super) fn is_sealed(self) -> bool {
        self.checksum == RESIDUE
    }

    /// Orders labels by age. Sequence numbers wrap, so each counts from that of some label in the ring:
    /// serial number arithmetic.
    pub(super) fn rank(self, origin: u32) -> (i32, u32) {
        (self.sequence.wrapping_sub(origin).cast_signed(), self.position)
    }
}
