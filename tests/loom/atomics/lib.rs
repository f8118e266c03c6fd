//! What `heapless` needs of `portable-atomic`, with loom's `AtomicUsize`, which its queues are built on.

use std::sync::OnceLock;
pub use std::sync::atomic::{AtomicU8, Ordering, fence};

/// `new` must be `const`, so loom's atomic is made at its first use. That must come before any thread
/// is spawned.
pub struct AtomicUsize {
    first: usize,
    atomic: OnceLock<loom::sync::atomic::AtomicUsize>,
}

impl AtomicUsize {
    pub const fn new(first: usize) -> Self {
        Self { first, atomic: OnceLock::new() }
    }
}

impl std::ops::Deref for AtomicUsize {
    type Target = loom::sync::atomic::AtomicUsize;

    fn deref(&self) -> &Self::Target {
        self.atomic.get_or_init(|| self.first.into())
    }
}

/// Only the pools of `heapless` name this, and no test uses those.
pub struct AtomicU128;

impl AtomicU128 {
    pub const fn new(_: u128) -> Self {
        unimplemented!()
    }

    pub fn load(&self, _: Ordering) -> u128 {
        unimplemented!()
    }

    pub fn store(&self, _: u128, _: Ordering) {
        unimplemented!()
    }

    pub fn compare_exchange_weak(
        &self,
        _: u128,
        _: u128,
        _: Ordering,
        _: Ordering,
    ) -> Result<u128, u128> {
        unimplemented!()
    }
}
