//! Checkpoints and policy files in NOR flash, safe from power cuts.
//!
//! [`Store`] is for a blocking driver, and [`AsyncStore`] for an async one. Each keeps the newest whole file
//! in a range of the flash. `docs/flash.md` has an example, the format and the limits.

mod error;
mod label;
mod ring;

// `store/` is written once, as async code, and `maybe-async` strips the `await`s for the blocking store.
// Polling futures in a loop would do too, but each `async fn` leaves a panic in the link.

#[path = "."]
mod blocking {
    use embedded_storage::nor_flash::NorFlash;
    use maybe_async::must_be_sync as blocking_or_async;
    pub(super) mod store;
}

#[path = "."]
mod asynchronous {
    use embedded_storage_async::nor_flash::NorFlash;
    use maybe_async::must_be_async as blocking_or_async;
    #[expect(clippy::duplicate_mod)]
    pub(super) mod store;
}

pub use asynchronous::store::{Saving as AsyncSaving, Store as AsyncStore};
pub use blocking::store::{Saving, Store};
pub use error::Error;

pub use super::safetensors::parts::Fill;

/// The largest `READ_SIZE` or `WRITE_SIZE` that a flash may have.
pub const MAX_WORD_BYTES: usize = 512;

/// A whole file in a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stored {
    /// It rises by one with each save, and wraps.
    pub sequence: u32,
    /// The file's length.
    pub byte_len: usize,
    /// Where in the flash the file starts, if it lies in one piece. Only a checkpoint may not.
    pub offset: Option<u32>,
}
