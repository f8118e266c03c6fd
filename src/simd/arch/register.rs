//! What a backend's register supplies beyond [`Lanes`], and the two kinds of work that run on it.

use super::lanes::Lanes;
use crate::Real;
use crate::real::Float;

/// Work that is written once for every backend. Implementations mark `run` `#[inline(always)]`.
pub(crate) trait Kernel<T: Real> {
    type Output;
    fn run<V: Vector<Scalar = T>>(self) -> Self::Output;
}

/// Work whose result is the same at any register width: it combines lanes only in a fold's order.
pub(crate) trait Lanewise<T: Real> {
    type Output;
    fn run<V: Register<Scalar = T>>(self) -> Self::Output;
}

/// Runs [`Lanewise`] work where a [`Kernel`] is asked for.
pub(crate) struct AsKernel<K>(pub(crate) K);

impl<T: Real, K: Lanewise<T>> Kernel<T> for AsKernel<K> {
    type Output = K::Output;

    #[inline(always)]
    fn run<V: Vector<Scalar = T>>(self) -> K::Output {
        self.0.run::<V>()
    }
}

/// One register of a backend, with the unroll and tile sizes that suit it.
pub(crate) trait Register: Lanes {
    /// What a sweep handles at a time.
    type Block: Lanes<Scalar = Self::Scalar>;
    /// What a sweep handles at a time in a long formula, such as `exp`.
    type CostlyBlock: Lanes<Scalar = Self::Scalar>;
    /// Half the columns of a register tile.
    type HalfPanel: Lanes<Scalar = Self::Scalar>;
    /// The rows of a register tile: 4, 6 or 8.
    const TILE_ROWS: usize;
    /// How many registers a fold accumulates in, 4 or 8, and how many lanes it ends in. Registers of
    /// one backend agree on this width, and on the lanes of all their accumulators together.
    const FOLD_REGISTERS: usize = 4;
    const FOLD_WIDTH: usize = Self::WIDTH;

    /// Runs `kernel` on these registers, in a function of its own.
    fn enter_lanewise<K: Lanewise<Self::Scalar>>(kernel: K) -> K::Output;

    /// Combines all lanes into the first `FOLD_WIDTH`.
    #[inline(always)]
    fn narrow(self, _combine: impl Fn(Self, Self) -> Self) -> Self {
        self
    }

    /// Combines the first `FOLD_WIDTH` lanes into one, in a fixed order.
    fn reduce(self, combine: impl Fn(Self, Self) -> Self) -> Self::Scalar;

    /// The sum of the first `FOLD_WIDTH` lanes of each register.
    fn sum_each(registers: [Self; 4]) -> [Self::Scalar; 4];

    /// Fills the first `count` lanes, from 1 to `WIDTH`, and zeroes the others.
    /// # Safety
    /// `count` values must be readable.
    #[inline(always)]
    unsafe fn load_first(from: *const Self::Scalar, count: usize) -> Self {
        let mut lanes = [Self::Scalar::ZERO; 8];
        // SAFETY: the caller vouches for `count`, and `unroll` checks that the array covers a register.
        unsafe {
            if Self::WIDTH == 1 || count == Self::WIDTH {
                return Self::load(from);
            }
            unroll!(lane < Self::WIDTH - 1 => if lane < count { lanes[lane] = *from.add(lane) });
            Self::load(lanes.as_ptr())
        }
    }

    /// # Safety
    /// `count` values, from 1 to `WIDTH`, must be writable.
    #[inline(always)]
    unsafe fn store_first(self, to: *mut Self::Scalar, count: usize) {
        let mut lanes = [Self::Scalar::ZERO; 8];
        // SAFETY: as for `load_first`.
        unsafe {
            if Self::WIDTH == 1 || count == Self::WIDTH {
                return self.store(to);
            }
            self.store(lanes.as_mut_ptr());
            unroll!(lane < Self::WIDTH - 1 => if lane < count { *to.add(lane) = lanes[lane] });
        }
    }

    /// # Safety
    /// `count` flags, from 1 to `WIDTH`, must be readable.
    #[inline(always)]
    unsafe fn load_first_flags(from: *const bool, count: usize) -> Self {
        let mut flags = [false; 8];
        // SAFETY: the caller vouches for `count`, and `unroll` checks that the array covers a register.
        unsafe {
            unroll!(lane < Self::WIDTH => flags[lane] = lane < count && *from.add(lane));
            Self::load_flags(flags.as_ptr())
        }
    }

    /// Fills each 128 bits of the register from its own address, `stride` values after the last.
    /// # Safety
    /// 128 bits, or one lane if that is the whole register, must be readable at each.
    #[inline(always)]
    unsafe fn load_groups(from: *const Self::Scalar, _stride: usize) -> Self {
        // SAFETY: a backend that keeps this default has one group.
        unsafe { Self::load(from) }
    }

    /// Takes lanes from both registers in turn, within each 128 bits: the first half of that
    /// sequence, and the second.
    fn interleave(self, other: Self) -> (Self, Self);

    #[inline(always)]
    fn add_interleaved(self, other: Self) -> Self {
        let (low, high) = self.interleave(other);
        low + high
    }
}

/// The register of a backend whose width may show in a result.
pub(crate) trait Vector: Register {
    /// Runs `kernel` on this backend, in a function of its own.
    fn enter<K: Kernel<Self::Scalar>>(kernel: K) -> K::Output;
}
