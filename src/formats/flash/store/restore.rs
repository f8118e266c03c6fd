//! Restoring a checkpoint through a window of 256 bytes, which is all of it that is ever in RAM.

use core::ops::Range;

use super::{NorFlash, Store, blocking_or_async};
use crate::Real;
use crate::formats::checkpoint::restore::{Pass, Restore};
use crate::formats::flash::Error;
use crate::formats::flash::label::Label;
use crate::formats::safetensors::parts::{self, Entry, Info, Tiling};
use crate::formats::safetensors::{CHECKSUM, CRC_32, PIECE_BYTES};
use crate::formats::{self, Cause};
use crate::learn::Model;
use crate::memory::DebugUnwrap;

#[blocking_or_async]
impl<F: NorFlash> Store<F> {
    /// Restores the newest whole file, as [`Model::restore`] does, and returns whether there was one.
    ///
    /// All checks come first, so only [`Error::PartlyRestored`] leaves the model changed. So may a future
    /// of this that is dropped before its end.
    pub async fn restore<T: Real>(
        &mut self,
        model: &mut Model<'_, T>,
    ) -> Result<bool, Error<F::Error>> {
        let Some(label) = self.scan().await?.newest else { return Ok(false) };
        let mut file = Reader {
            store: self,
            label,
            data: 0,
            digest: CRC_32.digest(),
            window: [0; PIECE_BYTES],
        };
        let labels = file.open(model.labels()).await?;
        let checksum = match file.find(CHECKSUM).await? {
            None => Err(Cause::Missing.at(CHECKSUM)),
            Some(_) if label.is_sealed() => Ok(()),
            Some(_) => Err(Cause::Corrupted.into()),
        };
        let mut restore = Restore::new(model, labels, checksum)?;
        let checked = file.pass(Pass::Check, &mut restore).await?;
        match file.pass(Pass::Load, &mut restore).await {
            Ok(loaded) if loaded == checked => restore.finish(),
            Err(Error::Flash(error)) => return Err(Error::PartlyRestored(Some(error))),
            _ => return Err(Error::PartlyRestored(None)),
        }
        Ok(true)
    }
}

/// A safetensors file in a store.
struct Reader<'s, F> {
    store: &'s mut Store<F>,
    label: Label,
    /// Where the header ends.
    data: u32,
    /// Of all that a pass has read. Two passes differ only if the flash gave a wrong byte.
    digest: crc::Digest<'static, u32>,
    window: [u8; PIECE_BYTES],
}

#[blocking_or_async]
impl<F: NorFlash> Reader<'_, F> {
    /// Checks the header, and returns which of these keys and values its metadata has.
    async fn open(&mut self, labels: [(&str, &str); 4]) -> Result<[bool; 4], Error<F::Error>> {
        let len = self.label.len;
        let header =
            self.read(0..len.min(8)).await?.first_chunk().map(|&prefix| u64::from_le_bytes(prefix));
        let header = header.filter(|header| header.saturating_add(8) <= len.into());
        self.data = 8 + header.ok_or(formats::Error::from(Cause::BadHeader))? as u32;
        let (mut tiling, mut found) = (Tiling::default(), [None; 4]);
        self.walk(&mut |entry| {
            if let Entry::Metadata(key, value) = entry {
                for (found, label) in found.iter_mut().zip(labels) {
                    *found = found.or((key == label.0).then_some(value == label.1));
                }
            }
            tiling.add(&entry)
        })
        .await?;
        if tiling.data_len() != Ok((len - self.data).into()) {
            return Err(Error::File(Cause::BadOffsets.into()));
        }
        Ok(found.map(|found| found == Some(true)))
    }

    /// Hands each tensor that a restore needs to it, and returns the checksum of all that was read.
    async fn pass<T: Real>(
        &mut self,
        pass: Pass,
        restore: &mut Restore<'_, '_, T>,
    ) -> Result<u32, Error<F::Error>> {
        self.digest = CRC_32.digest();
        for item in restore.items() {
            let name = item.name()?;
            let info = self.find(&name).await?.ok_or_else(|| Cause::Missing.at(&name))?;
            let [start, end] = info.data_offsets.map(|offset| {
                offset.saturating_add(self.data.into()).min(self.label.len.into()) as u32
            });
            // An empty tensor is taken too, for its shape.
            for offset in (start..end.max(start + 1)).step_by(PIECE_BYTES) {
                let tensor = info.clone().tensor(&name, self.read(offset..end).await?);
                restore.take(pass, &item, tensor, (offset - start) as usize)?;
            }
        }
        Ok(self.digest.clone().finalize())
    }

    async fn find(&mut self, name: &str) -> Result<Option<Info>, Error<F::Error>> {
        let mut found = None;
        self.walk(&mut |entry| match entry {
            Entry::Tensor(key, info) if key == name => {
                found.replace(info).map_or(Ok(()), |_| Err(Cause::Duplicate.at(name)))
            }
            _ => Ok(()),
        })
        .await?;
        Ok(found)
    }

    async fn walk(
        &mut self,
        visit: &mut dyn FnMut(Entry<'_>) -> Result<(), formats::Error>,
    ) -> Result<(), Error<F::Error>> {
        let mut offset = 8;
        while let Some(len) = parts::walk(self.read(offset..self.data).await?, offset == 8, visit)?
        {
            offset += len as u32;
        }
        Ok(())
    }

    /// Reads as much of a span of the file as the window holds.
    async fn read(&mut self, span: Range<u32>) -> Result<&[u8], Error<F::Error>> {
        let bytes = self.window.get_mut(..span.len().min(PIECE_BYTES)).debug_unwrap();
        self.store.read_at(bytes, self.store.ring.in_file(self.label, span.start)).await?;
        self.digest.update(bytes);
        Ok(bytes)
    }
}
