//! A NOR flash that panics when its rules are broken, and whose power can be cut.

use embassy_futures::yield_now;
use embedded_storage::nor_flash::{ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash};
use embedded_storage_async::nor_flash as asynchronous;
use rand::RngExt;

use crate::support::rng;

/// What is left of a write or an erase that the power cut short.
#[derive(Clone, Copy, Debug)]
pub enum Tear {
    Unchanged,
    /// The front is done, up to the middle of a word.
    Front,
    Back,
    SomeBits,
    /// It reads as done, but the cells are weak.
    LooksDone,
}

pub const TEARS: [Tear; 5] =
    [Tear::Unchanged, Tear::Front, Tear::Back, Tear::SomeBits, Tear::LooksDone];

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Error,
    FlippedBit,
    /// This read fails, and all that follow.
    Outage,
}

#[derive(Clone, Default)]
pub struct Flash<const READ: usize, const WRITE: usize, const ERASE: usize> {
    pub bytes: Vec<u8>,
    /// Whether each byte has had a whole erase, and no write since.
    is_fresh: Vec<bool>,
    /// Whether a cut left each byte in doubt. Flash of long words has ECC, and refuses to read those.
    is_torn: Vec<bool>,
    /// The erases of each sector.
    pub wear: Vec<usize>,
    /// The writes and erases so far, the bytes written, and the reads.
    pub changes: usize,
    pub written: usize,
    pub reads: usize,
    /// The change that is cut short, and fails.
    pub cut: Option<(usize, Tear)>,
    /// The read that goes wrong.
    pub fault: Option<(usize, Fault)>,
    /// A byte that writes leave as it is.
    pub stuck: Option<usize>,
}

impl<const READ: usize, const WRITE: usize, const ERASE: usize> Flash<READ, WRITE, ERASE> {
    pub fn holding(bytes: Vec<u8>) -> Self {
        let (is_fresh, wear) = (vec![false; bytes.len()], vec![0; bytes.len() / ERASE]);
        Self { bytes, is_torn: is_fresh.clone(), is_fresh, wear, ..Self::default() }
    }

    pub fn blank(sectors: usize) -> Self {
        Self::holding(vec![0xff; sectors * ERASE])
    }

    pub fn reads_as(&self, other: &Self) -> bool {
        self.bytes == other.bytes && (WRITE < 8 || self.is_torn == other.is_torn)
    }

    /// Moves bytes towards `goal`, all the way unless the power is cut.
    fn change(&mut self, start: usize, goal: &[u8]) -> Result<(), NorFlashErrorKind> {
        let tear = self.cut.filter(|&(at, _)| at == self.changes).map(|(_, tear)| tear);
        self.changes += 1;
        let (mut rng, middle) = (rng(self.changes as u64), goal.len() / 2 + 1);
        for (at, (byte, goal)) in self.bytes[start..].iter_mut().zip(goal).enumerate() {
            let moved: u8 = match tear {
                _ if self.stuck == Some(start + at) => 0,
                None | Some(Tear::LooksDone) => 0xff,
                Some(Tear::Front) if at < middle => 0xff,
                Some(Tear::Back) if at > middle => 0xff,
                Some(Tear::Front | Tear::Back) if at == middle => rng.random(),
                Some(Tear::SomeBits) => rng.random(),
                Some(_) => 0,
            };
            *byte = *byte & !moved | goal & moved;
        }
        self.is_fresh[start..][..goal.len()].fill(false);
        if !matches!(tear, Some(Tear::Unchanged)) {
            self.is_torn[start..][..goal.len()]
                .fill(matches!(tear, Some(Tear::SomeBits | Tear::Back)));
        }
        tear.map_or(Ok(()), |_| Err(NorFlashErrorKind::Other))
    }
}

impl<const READ: usize, const WRITE: usize, const ERASE: usize> ErrorType
    for Flash<READ, WRITE, ERASE>
{
    type Error = NorFlashErrorKind;
}

impl<const READ: usize, const WRITE: usize, const ERASE: usize> ReadNorFlash
    for Flash<READ, WRITE, ERASE>
{
    const READ_SIZE: usize = READ;

    fn read(&mut self, offset: u32, out: &mut [u8]) -> Result<(), Self::Error> {
        embedded_storage::nor_flash::check_read(self, offset, out.len()).unwrap();
        assert!(out.as_ptr().addr().is_multiple_of(4), "some drivers need an aligned buffer");
        out.copy_from_slice(&self.bytes[offset as usize..][..out.len()]);
        self.reads += 1;
        let is_refused = WRITE >= 8 && self.is_torn[offset as usize..][..out.len()].contains(&true);
        match self.fault {
            _ if is_refused => return Err(NorFlashErrorKind::Other),
            Some((at, Fault::Outage)) if at < self.reads => return Err(NorFlashErrorKind::Other),
            Some((at, Fault::Error)) if at + 1 == self.reads => {
                return Err(NorFlashErrorKind::Other);
            }
            Some((at, Fault::FlippedBit)) if at + 1 == self.reads => out[out.len() / 2] ^= 1,
            _ => {}
        }
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.bytes.len()
    }
}

impl<const READ: usize, const WRITE: usize, const ERASE: usize> NorFlash
    for Flash<READ, WRITE, ERASE>
{
    const WRITE_SIZE: usize = WRITE;
    const ERASE_SIZE: usize = ERASE;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        embedded_storage::nor_flash::check_erase(self, from, to).unwrap();
        let (from, to) = (from as usize, to as usize);
        self.wear[from / ERASE..to / ERASE].iter_mut().for_each(|erases| *erases += 1);
        self.change(from, &vec![0xff; to - from])?;
        self.is_fresh[from..to].fill(true);
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        embedded_storage::nor_flash::check_write(self, offset, bytes.len()).unwrap();
        let (start, page) = (offset as usize, WRITE.max(256));
        assert!(!self.is_fresh[start..][..bytes.len()].contains(&false), "not erased: {start}");
        assert!(start % page + bytes.len() <= page.max(READ), "crosses a page: {start}");
        self.written += bytes.len();
        self.change(start, bytes)
    }
}

/// The async driver of a flash. Each call is pending before it acts, and again after.
pub struct Slow<F>(pub F);

async fn slowly<R>(act: impl FnOnce() -> R) -> R {
    yield_now().await;
    let outcome = act();
    yield_now().await;
    outcome
}

impl<F: NorFlash> ErrorType for Slow<F> {
    type Error = F::Error;
}

impl<F: NorFlash> asynchronous::ReadNorFlash for Slow<F> {
    const READ_SIZE: usize = F::READ_SIZE;

    async fn read(&mut self, offset: u32, out: &mut [u8]) -> Result<(), F::Error> {
        slowly(|| self.0.read(offset, out)).await
    }

    fn capacity(&self) -> usize {
        self.0.capacity()
    }
}

impl<F: NorFlash> asynchronous::NorFlash for Slow<F> {
    const WRITE_SIZE: usize = F::WRITE_SIZE;
    const ERASE_SIZE: usize = F::ERASE_SIZE;

    async fn erase(&mut self, from: u32, to: u32) -> Result<(), F::Error> {
        slowly(|| self.0.erase(from, to)).await
    }

    async fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), F::Error> {
        slowly(|| self.0.write(offset, bytes)).await
    }
}
