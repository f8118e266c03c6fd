//! Chooses the backend that a kernel runs on.

use super::portable::Scalar;
use super::register::{AsKernel, Kernel, Lanewise, Vector};
use super::{native, wide};
use crate::Real;
use crate::target::IS_FPU_CHIP;

/// The instruction sets that this CPU has. With none, kernels take the portable path.
#[derive(Clone, Copy)]
pub(crate) struct Backend {
    pub(crate) native: Option<native::Token>,
    pub(crate) wide: Option<wide::Token>,
}

impl Backend {
    pub(crate) const PORTABLE: Self = Self { native: None, wide: None };

    #[inline]
    pub(crate) fn detect() -> Self {
        #[cfg(test)]
        if let Some(forced) = testing::FORCED.get() {
            return forced;
        }
        Self { native: native::Token::detect(), wide: wide::Token::detect() }
    }

    /// The lanes of a [`Vector`].
    #[inline]
    pub(crate) fn width<T>(self) -> usize {
        if self.native.is_some() { native::Token::BYTES / size_of::<T>() } else { 1 }
    }

    /// The lanes of the widest [`Register`].
    #[inline]
    pub(crate) fn widest<T>(self) -> usize {
        if self.wide.is_some() { wide::Token::BYTES / size_of::<T>() } else { self.width::<T>() }
    }

    /// This backend, without its wide registers unless `len` values fill one.
    #[inline]
    pub(crate) fn fitting<T>(self, len: usize) -> Self {
        Self { wide: self.wide.filter(|_| len >= wide::Token::BYTES / size_of::<T>()), ..self }
    }

    /// [`fitting`](Self::fitting), or the portable backend for rows that fill no register at all.
    #[inline]
    pub(crate) fn for_rows<T>(self, len: usize) -> Self {
        if len < self.width::<T>() { Self::PORTABLE } else { self.fitting::<T>(len) }
    }

    #[inline]
    pub(crate) fn run<T: Real, K: Kernel<T>>(self, kernel: K) -> K::Output {
        match self.native {
            Some(token) => token.run(kernel),
            None => Scalar::enter(kernel),
        }
    }

    #[inline]
    pub(crate) fn run_lanewise<T: Real, K: Lanewise<T>>(self, kernel: K) -> K::Output {
        match self.wide {
            Some(token) => token.run_lanewise(kernel),
            None => self.run(AsKernel(kernel)),
        }
    }
}

#[inline]
pub(crate) fn run<T: Real, K: Kernel<T>>(kernel: K) -> K::Output {
    Backend::detect().run(kernel)
}

/// Runs `kernel` in the widest registers that `len` values fill.
#[inline]
pub(crate) fn run_lanewise<T: Real, K: Lanewise<T>>(len: usize, kernel: K) -> K::Output {
    Backend::detect().fitting::<T>(len).run_lanewise(kernel)
}

/// Whether this build has a vector backend, which the CPU may still lack.
pub(crate) const HAS_VECTORS: bool = native::Token::BYTES != 0;

/// The path that kernels take on this CPU: `"avx2"`, `"neon"`, `"simd128"`, `"portable"`, or `"fpu"`
/// on a microcontroller that has one.
///
/// One seed gives one result on one path. Where the CPU has AVX-512, the `"avx2"` path runs
/// element-wise kernels, sums and dense tiles in 512-bit registers, which changes no bit of any result.
#[must_use]
pub fn backend() -> &'static str {
    match Backend::detect().native {
        Some(_) => native::Token::NAME,
        None if IS_FPU_CHIP => "fpu",
        None => "portable",
    }
}

/// The width of the widest registers that kernels use on this CPU, or 0 on the portable path.
#[must_use]
pub fn vector_bits() -> usize {
    let Backend { native, wide } = Backend::detect();
    8 * wide.map(|_| wide::Token::BYTES).or(native.map(|_| native::Token::BYTES)).unwrap_or(0)
}

#[cfg(test)]
pub(crate) mod testing {
    use core::cell::Cell;

    use super::Backend;

    std::thread_local!(pub(super) static FORCED: Cell<Option<Backend>> = const { Cell::new(None) });

    /// Runs `test` on the portable backend, then at each vector width that this CPU has.
    pub(crate) fn on_every_backend(mut test: impl FnMut()) {
        let best = Backend::detect();
        let narrow = best.native.map(|_| Backend { wide: None, ..best });
        for backend in
            [Some(Backend::PORTABLE), narrow, best.wide.map(|_| best)].into_iter().flatten()
        {
            FORCED.set(Some(backend));
            test();
        }
        FORCED.set(None);
    }
}
