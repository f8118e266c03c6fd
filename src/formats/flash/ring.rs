//! Where files lie in a range of flash, whose last sector is followed by its first.

use core::num::NonZeroU32;
use core::ops::Range;

use super::label::Label;
use super::{Error, MAX_WORD_BYTES};
use crate::formats::safetensors::PIECE_BYTES;

/// A file starts at least this far into its sector, which keeps the alignment of a policy's numbers.
const LABEL_ROOM: u32 = 64;

/// A position is a count of bytes from the start of the range.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ring {
    /// The range's offset in the flash.
    pub(super) start: u32,
    pub(super) len: u32,
    /// What is erased at once.
    pub(super) sector: NonZeroU32,
    /// A power of two that suits both reads and writes.
    pub(super) word: u32,
}

impl Ring {
    pub(super) fn new<E>(
        range: Range<u32>,
        capacity: usize,
        [read, write, erase]: [usize; 3],
    ) -> Result<Self, Error<E>> {
        let word = read.max(write);
        let has_words = read.is_power_of_two() && write.is_power_of_two() && word <= MAX_WORD_BYTES;
        // Sectors that are smaller than a label's room, or no multiple of it, are erased in groups.
        let sector = erase
            .checked_mul(LABEL_ROOM as usize >> erase.trailing_zeros().min(LABEL_ROOM.ilog2()));
        let sector = sector.filter(|_| has_words && erase.is_multiple_of(word));
        let sector = sector.and_then(|sector| NonZeroU32::new(sector.try_into().ok()?));
        let sector = sector.ok_or(Error::Geometry)?;
        let (start, len) = (range.start, range.end.saturating_sub(range.start));
        if start % sector != 0
            || len % sector != 0
            || len / sector < 2
            || u64::from(range.end) > capacity as u64
        {
            return Err(Error::Range { sector: sector.get() });
        }
        Ok(Self { start, len, sector, word: word as u32 })
    }

    /// The bytes from the start of a label to the start of its file.
    fn label_room(&self) -> u32 {
        self.word.max(LABEL_ROOM)
    }

    /// The position of a byte of a label's file.
    pub(super) fn in_file(&self, label: Label, offset: u32) -> u32 {
        self.after(label.position, self.label_room() + offset)
    }

    /// The position of each sector.
    pub(super) fn sectors(self) -> impl Iterator<Item = u32> {
        (0..self.len / self.sector).map(move |index| index * self.sector.get())
    }

    /// Rounds up to whole words.
    pub(super) fn whole_words(&self, len: u32) -> u32 {
        (len + self.word - 1) & !(self.word - 1)
    }

    /// The position that is `distance` further on, for a distance of at most one lap.
    pub(super) fn after(&self, position: u32, distance: u32) -> u32 {
        distance.checked_sub(self.len - position).unwrap_or_else(|| position + distance)
    }

    /// The bytes of the sectors that a file and its label take, if the ring holds that twice.
    pub(super) fn span<E>(&self, file_len: usize) -> Result<u32, Error<E>> {
        let sector = u64::from(self.sector.get());
        let bytes = (file_len as u64).saturating_add(self.label_room().into());
        let needed = bytes.div_ceil(sector).saturating_mul(2 * sector);
        match needed <= self.len.into() {
            true => Ok((needed / 2) as u32),
            false => Err(Error::TooSmall { needed, found: self.len }),
        }
    }

    /// The most that one write at this position may take. It ends with the sector or the page.
    pub(super) fn piece(&self, position: u32) -> u32 {
        let page = self.word.max(PIECE_BYTES as u32);
        (page - (self.start + position) % page).min(self.sector.get() - position % self.sector)
    }

    /// Where a file of `span` bytes goes: behind the `newest`, and never over it.
    ///
    /// A file that may not wrap keeps to one half of the ring. Astride the middle, it could leave too
    /// little on either side for a longer one.
    pub(super) fn place<E>(
        &self,
        newest: Option<Label>,
        span: u32,
        may_wrap: bool,
    ) -> Result<u32, Error<E>> {
        let Some(newest) = newest else { return Ok(0) };
        let taken = self.span(newest.len as usize)?;
        let next = self.after(newest.position, taken);
        if may_wrap {
            return Ok(next);
        }
        let middle = self.len / self.sector / 2 * self.sector.get();
        let (this, other) = match next < middle {
            true => (0..middle, middle..self.len),
            false => (middle..self.len, 0..middle),
        };
        // What a half has to spare lies before its files or behind them, so that every sector wears.
        // Fibonacci hashing chooses, since it has no short period to fall in step with the laps.
        let is_late = newest.sequence.wrapping_mul(0x9e37_79b9) >> 31;
        let enter = |half: &Range<u32>| {
            half.start + is_late * (half.end - half.start).checked_rem(span).unwrap_or(0)
        };
        let position = match next {
            _ if next == this.start => enter(&this),
            _ if span <= this.end - next => next,
            _ => enter(&other),
        };
        let is_free =
            |&position: &u32| self.after(position, self.len - next) <= self.len - taken - span;
        [position, other.start, this.start].into_iter().find(is_free).ok_or(Error::NoRoom)
    }
}
