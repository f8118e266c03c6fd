//! A store, and how it finds and reads its newest file.

mod restore;
mod save;

use core::ops::Range;

pub use save::Saving;

use super::{NorFlash, blocking_or_async};
use crate::formats::flash::label::Label;
use crate::formats::flash::ring::Ring;
use crate::formats::flash::{Error, MAX_WORD_BYTES, Stored};
use crate::formats::safetensors::{CRC_32, PIECE_BYTES};
use crate::memory::{self, DebugUnwrap};

/// Keeps the newest whole file in a range of a NOR flash, whenever the power is cut.
///
/// Nothing else may write to the range, or erase in it, while the store lives.
pub struct Store<F> {
    flash: F,
    ring: Ring,
    /// What the flash holds, unless it must be read to know.
    known: Option<Contents>,
    /// A position, and how many bytes from there on this store has erased and not yet written. Flash
    /// that only reads as blank is never trusted, since a cut erase or write can leave it so.
    erased: (u32, u32),
    buffer: Buffer,
}

#[derive(Clone, Copy)]
struct Contents {
    newest: Option<Label>,
    next_sequence: u32,
}

/// Aligned, for drivers that move whole words.
#[repr(align(8))]
struct Buffer([u8; MAX_WORD_BYTES]);

impl Buffer {
    fn first(&mut self, len: u32) -> &mut [u8] {
        self.0.get_mut(..len as usize).debug_unwrap()
    }
}

#[blocking_or_async]
impl<F: NorFlash> Store<F> {
    /// A store in `range`, which must be whole sectors and may hold anything. This does not touch the flash.
    pub fn new(flash: F, range: Range<u32>) -> Result<Self, Error<F::Error>> {
        let ring =
            Ring::new(range, flash.capacity(), [F::READ_SIZE, F::WRITE_SIZE, F::ERASE_SIZE])?;
        Ok(Self { flash, ring, known: None, erased: (0, 0), buffer: Buffer([0; MAX_WORD_BYTES]) })
    }

    /// The driver, for use outside the range.
    pub fn flash_mut(&mut self) -> &mut F {
        &mut self.flash
    }

    /// Gives the driver back.
    pub fn into_flash(self) -> F {
        self.flash
    }

    /// Finds the newest whole file. In memory-mapped flash, a policy opens in place at its `offset`.
    pub async fn newest(&mut self) -> Result<Option<Stored>, Error<F::Error>> {
        let (newest, ring) = (self.scan().await?.newest, self.ring);
        Ok(newest.map(|label @ Label { sequence, len, .. }| {
            let start = ring.in_file(label, 0);
            let offset = (len <= ring.len - start).then_some(ring.start + start);
            Stored { sequence, byte_len: len as usize, offset }
        }))
    }

    /// Copies the newest whole file, if there is one, to the start of `out`, and returns that part.
    pub async fn read<'o>(
        &mut self,
        out: &'o mut [u8],
    ) -> Result<Option<&'o [u8]>, Error<F::Error>> {
        let Some(label) = self.scan().await?.newest else { return Ok(None) };
        let out = memory::first("out", out, label.len as usize)?;
        self.read_at(out, self.ring.in_file(label, 0)).await?;
        if CRC_32.checksum(out) != label.checksum {
            return Err(Error::Unreliable { offset: self.ring.start + label.position });
        }
        Ok(Some(out))
    }

    /// Tries the labels from the newest down, until one's file is whole.
    async fn scan(&mut self) -> Result<Contents, Error<F::Error>> {
        let (mut origin, mut highest, mut refused) = (None, None, None);
        let newest = loop {
            let mut best = None;
            for sector in self.ring.sectors() {
                let Some(label) = self.label_at(sector).await? else { continue };
                let rank = label.rank(*origin.get_or_insert(label.sequence));
                if refused.is_none_or(|refused| rank < refused)
                    && best.is_none_or(|(best, _)| rank > best)
                {
                    best = Some((rank, label));
                }
            }
            let Some((rank, label)) = best else { break None };
            highest.get_or_insert(label.sequence);
            // A second try, lest one bad read give up a whole file, which the next save would then erase.
            if self.is_whole(label).await? || self.is_whole(label).await? {
                break Some(label);
            }
            refused = Some(rank);
        };
        let next_sequence = highest.map_or(0, |highest: u32| highest.wrapping_add(1));
        Ok(*self.known.insert(Contents { newest, next_sequence }))
    }

    async fn label_at(&mut self, position: u32) -> Result<Option<Label>, Error<F::Error>> {
        let mut bytes = [0; Label::BYTES];
        for _try in 0..2 {
            if self.read_unless_torn(&mut bytes, position).await?
                && let Some(label) = Label::from_bytes(&bytes, position)
            {
                return Ok(self.ring.span::<()>(label.len as usize).is_ok().then_some(label));
            }
        }
        Ok(None)
    }

    async fn is_whole(&mut self, label: Label) -> Result<bool, Error<F::Error>> {
        let (mut digest, mut piece) = (CRC_32.digest(), [0; PIECE_BYTES]);
        for offset in (0..label.len).step_by(PIECE_BYTES) {
            let piece =
                piece.get_mut(..PIECE_BYTES.min((label.len - offset) as usize)).debug_unwrap();
            if !self.read_unless_torn(piece, self.ring.in_file(label, offset)).await? {
                return Ok(false);
            }
            digest.update(piece);
        }
        Ok(digest.finalize() == label.checksum)
    }

    /// Returns whether the bytes could be read. Flash with ECC refuses a torn word, which must not stop
    /// start-up for good. It fails again just after another read has worked, unlike a driver that is down.
    async fn read_unless_torn(
        &mut self,
        out: &mut [u8],
        position: u32,
    ) -> Result<bool, Error<F::Error>> {
        let Err(error) = self.read_at(out, position).await else { return Ok(true) };
        for sector in self.ring.sectors() {
            if self.read_at(&mut [0], sector).await.is_ok() {
                return Ok(self.read_at(out, position).await.is_ok());
            }
        }
        Err(error)
    }

    /// Reads any bytes of the ring, by way of whole words in the buffer.
    async fn read_at(
        &mut self,
        mut out: &mut [u8],
        mut position: u32,
    ) -> Result<(), Error<F::Error>> {
        let ring = self.ring;
        while !out.is_empty() {
            let skip = position & (ring.word - 1);
            let len =
                out.len().min(MAX_WORD_BYTES - skip as usize).min((ring.len - position) as usize);
            let words = self.buffer.first(ring.whole_words(skip + len as u32));
            self.flash.read(ring.start + position - skip, words).await.map_err(Error::Flash)?;
            let bytes = words.get(skip as usize..skip as usize + len).debug_unwrap();
            memory::copy(out.split_off_mut(..len).debug_unwrap(), bytes);
            position = ring.after(position, len as u32);
        }
        Ok(())
    }
}

impl<F> core::fmt::Debug for Store<F> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Store").field("ring", &self.ring).finish_non_exhaustive()
    }
}
