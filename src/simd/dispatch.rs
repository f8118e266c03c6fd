//! Chooses the backend that a kernel runs on.

use super::{Scalar, Vector};
use crate::Real;

#[cfg(all(feature = "avx2", target_arch = "x86_64", target_feature = "sse2"))]
use super::avx2::Token;
#[cfg(not(all(feature = "avx2", target_arch = "x86_64", target_feature = "sse2")))]
use absent::Token;

/// Work that is written once for every backend. Implementations mark `run` `#[inline(always)]`.
pub(crate) trait Kernel<T: Real> {
    type Output;
    fn run<V: Vector<Scalar = T>>(self) -> Self::Output;
}

/// This architecture's vector backend if the CPU has it, or else the portable one.
#[derive(Clone, Copy)]
pub(super) struct Backend(Option<Token>);

impl Backend {
    #[inline]
    pub(super) fn detect() -> Self {
        #[cfg(test)]
        if testing::FORCE_PORTABLE.get() {
            return Self(None);
        }
        Self(Token::detect())
    }

    #[inline]
    pub(super) fn run<T: Real, K: Kernel<T>>(self, kernel: K) -> K::Output {
        match self.0 {
            Some(token) => token.run(kernel),
            None => Scalar::enter(kernel),
        }
    }
}

#[inline]
pub(crate) fn run<T: Real, K: Kernel<T>>(kernel: K) -> K::Output {
    Backend::detect().run(kernel)
}

/// The path that kernels take on this CPU: `"avx2"`, `"neon"`, `"simd128"` or `"portable"`.
pub fn backend() -> &'static str {
    if Backend::detect().0.is_some() { Token::NAME } else { "portable" }
}

#[allow(dead_code, reason = "unused where a vector backend is compiled in")]
mod absent {
    use super::{Kernel, Real};

    /// Stands for the vector backend of a build that has none.
    #[derive(Clone, Copy)]
    pub(super) enum Token {}

    impl Token {
        pub(super) const NAME: &str = "";

        #[inline]
        pub(super) fn detect() -> Option<Self> {
            None
        }

        pub(super) fn run<T: Real, K: Kernel<T>>(self, _: K) -> K::Output {
            match self {}
        }
    }
}

#[cfg(test)]
pub(crate) mod testing {
    use core::cell::Cell;

    std::thread_local!(pub(super) static FORCE_PORTABLE: Cell<bool> = const { Cell::new(false) });

    /// Runs `test` on the portable backend, then on this CPU's vector backend if it has one.
    pub(crate) fn on_every_backend(mut test: impl FnMut()) {
        FORCE_PORTABLE.set(true);
        test();
        FORCE_PORTABLE.set(false);
        if super::Token::detect().is_some() {
            test();
        }
    }
}
