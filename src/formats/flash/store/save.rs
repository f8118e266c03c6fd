//! Saving: erase the sectors, write the file, then write its label.

use super::{Contents, NorFlash, Store, blocking_or_async};
use crate::Real;
use crate::formats::flash::label::Label;
use crate::formats::flash::{Error, Fill};
use crate::formats::safetensors::{CHECKSUM, CRC_32, File, parts};
use crate::formats::{Document, checkpoint};
use crate::memory::{self, DebugUnwrap};

/// A save under way. To drop it gives the save up, and leaves the newest file as it was.
///
/// It borrows what it saves, so a file cannot mix two states of a learner:
///
/// ```compile_fail,E0502
/// # use policy_kernels::{formats::flash::Store, learn::Model};
/// fn save<F: embedded_storage::nor_flash::NorFlash>(store: &mut Store<F>, model: &mut Model<f32>) {
///     let checkpoint = model.checkpoint();
///     let mut saving = store.start(&checkpoint).unwrap();
///     while !saving.step().unwrap() {
///         model.normalizer_mut().config.training = false;
///     }
/// }
/// ```
#[must_use = "nothing is saved until `step` returns true"]
pub struct Saving<'s, F, Source> {
    store: &'s mut Store<F>,
    source: Source,
    /// Its checksum is set at the end.
    label: Label,
    digest: crc::Digest<'static, u32>,
    phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Erasing,
    Writing { offset: u32 },
    Committing,
    Done,
    Abandoned,
}

/// A checkpoint never runs in place, so it may go on from the end of the range to its start.
fn may_wrap<T: Real>(document: &(impl Document<T> + ?Sized)) -> bool {
    document.metadata().any(|pair| pair == checkpoint::FORMAT)
}

#[blocking_or_async]
impl<F: NorFlash> Store<F> {
    /// Saves a checkpoint, a policy file or any other document, as the newest file.
    pub async fn save<T: Real>(
        &mut self,
        document: &(impl Document<T> + ?Sized),
    ) -> Result<(), Error<F::Error>> {
        self.start(document).await?.finish().await
    }

    /// Saves a file that is in memory, such as a policy that was downloaded. A damaged one is refused.
    pub async fn save_bytes(&mut self, bytes: &[u8]) -> Result<(), Error<F::Error>> {
        self.start_bytes(bytes).await?.finish().await
    }

    /// Checks a document, and starts to [`save`](Self::save) it in steps. This neither erases nor writes.
    pub async fn start<'s, T: Real, D: Document<T> + ?Sized>(
        &'s mut self,
        document: &'s D,
    ) -> Result<Saving<'s, F, impl Fill + use<'s, F, T, D>>, Error<F::Error>> {
        document.check()?;
        let (len, source) = parts::pull(document)?;
        let label = self.plan(len, may_wrap(document)).await?;
        Ok(Saving::new(self, source, label))
    }

    /// Checks a file, and starts [`save_bytes`](Self::save_bytes) in steps. This neither erases nor writes.
    pub async fn start_bytes<'s>(
        &'s mut self,
        mut bytes: &'s [u8],
    ) -> Result<Saving<'s, F, impl Fill + use<'s, F>>, Error<F::Error>> {
        let (file, (key, format)) = (File::parse(bytes)?, checkpoint::FORMAT);
        if file.find(CHECKSUM)?.is_some() {
            file.verify()?;
        }
        let label = self.plan(file.byte_len(), file.metadata(key) == Some(format)).await?;
        let source = move |out: &mut [u8]| {
            memory::copy(out, bytes.split_off(..out.len()).debug_unwrap());
            Ok(())
        };
        Ok(Saving::new(self, source, label))
    }

    /// Erases at most one of the sectors that saving this document will take, and returns whether all are
    /// erased. Erasing is the slow part of a save, and the learner may change between these calls.
    pub async fn erase_ahead<T: Real>(
        &mut self,
        document: &(impl Document<T> + ?Sized),
    ) -> Result<bool, Error<F::Error>> {
        let (len, _) = parts::pull(document)?;
        let label = self.plan(len, may_wrap(document)).await?;
        self.erase_for(label).await?;
        self.is_erased_for(label)
    }

    /// The label of the next file, without its checksum.
    async fn plan(&mut self, len: usize, may_wrap: bool) -> Result<Label, Error<F::Error>> {
        let span = self.ring.span(len)?;
        let Contents { newest, next_sequence } = match self.known {
            Some(contents) => contents,
            None => self.scan().await?,
        };
        let position = self.ring.place(newest, span, may_wrap)?;
        if self.erased.0 != position {
            self.erased = (position, 0);
        }
        Ok(Label { position, sequence: next_sequence, len: len as u32, checksum: 0 })
    }

    fn is_erased_for(&self, label: Label) -> Result<bool, Error<F::Error>> {
        Ok(self.erased.1 >= self.ring.span(label.len as usize)?)
    }

    /// Erases the next sector that a planned file needs, and returns whether there was one.
    async fn erase_for(&mut self, label: Label) -> Result<bool, Error<F::Error>> {
        if self.is_erased_for(label)? {
            return Ok(false);
        }
        let (ring, sector) = (self.ring, self.ring.sector.get());
        let from = ring.start + ring.after(label.position, self.erased.1);
        self.flash.erase(from, from + sector).await.map_err(Error::Flash)?;
        self.erased.1 += sector;
        Ok(true)
    }

    /// Writes the first `len` bytes of the buffer, padded to whole words, and reads them back.
    async fn write_at(&mut self, position: u32, len: u32) -> Result<(), Error<F::Error>> {
        self.erased.1 = 0;
        let (offset, words) =
            (self.ring.start + position, self.buffer.first(self.ring.whole_words(len)));
        words.get_mut(len as usize..).debug_unwrap().fill(0xff);
        let written = CRC_32.checksum(words);
        self.flash.write(offset, words).await.map_err(Error::Flash)?;
        self.flash.read(offset, words).await.map_err(Error::Flash)?;
        if CRC_32.checksum(words) == written { Ok(()) } else { Err(Error::Unreliable { offset }) }
    }
}

#[blocking_or_async]
impl<'s, F: NorFlash, Source: Fill> Saving<'s, F, Source> {
    fn new(store: &'s mut Store<F>, source: Source, label: Label) -> Self {
        Self { store, source, label, digest: CRC_32.digest(), phase: Phase::Erasing }
    }

    /// Erases one sector, or writes at most 256 bytes (or one longer word) and reads them back. Returns
    /// whether the file is saved. After an error, start another save.
    pub async fn step(&mut self) -> Result<bool, Error<F::Error>> {
        // If this step fails or is cancelled, its words may be half written, and cannot be written again.
        self.phase = match core::mem::replace(&mut self.phase, Phase::Abandoned) {
            Phase::Erasing => match self.store.erase_for(self.label).await? {
                true => Phase::Erasing,
                false => Phase::Writing { offset: 0 },
            },
            Phase::Writing { offset } => self.write(offset).await?,
            Phase::Committing => self.commit().await?,
            Phase::Done => Phase::Done,
            Phase::Abandoned => return Err(Error::Abandoned),
        };
        Ok(self.phase == Phase::Done)
    }

    /// Takes all the steps that are left.
    pub async fn finish(&mut self) -> Result<(), Error<F::Error>> {
        while !self.step().await? {}
        Ok(())
    }

    async fn write(&mut self, offset: u32) -> Result<Phase, Error<F::Error>> {
        let (ring, left) = (self.store.ring, self.label.len - offset);
        let position = ring.in_file(self.label, offset);
        let len = ring.piece(position).min(left);
        let piece = self.store.buffer.first(len);
        (self.source)(piece)?;
        self.digest.update(piece);
        self.store.write_at(position, len).await?;
        Ok(if len < left { Phase::Writing { offset: offset + len } } else { Phase::Committing })
    }

    async fn commit(&mut self) -> Result<Phase, Error<F::Error>> {
        let label = Label { checksum: self.digest.clone().finalize(), ..self.label };
        // A write that fails may still have reached the flash.
        self.store.known = None;
        memory::copy(self.store.buffer.first(Label::BYTES as u32), &label.to_bytes());
        self.store.write_at(label.position, Label::BYTES as u32).await?;
        let next_sequence = label.sequence.wrapping_add(1);
        self.store.known = Some(Contents { newest: Some(label), next_sequence });
        Ok(Phase::Done)
    }
}

impl<F, Source> core::fmt::Debug for Saving<'_, F, Source> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Saving").field("phase", &self.phase).finish_non_exhaustive()
    }
}
