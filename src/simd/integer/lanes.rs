//! The traits of integer lanes, and the product that all vector backends share.
//!
//! With 8-bit weights, each 16-bit word of a [`Tile`] is *packed*: its high byte is a signed weight of
//! one row, and its low byte is a weight of another row, plus 128. The product with the whole word
//! holds both rows' sums, and that with the high byte tells them apart. So only one of the two bytes
//! is ever unpacked:
//!
//! ```text
//! Σ low·x = Σ word·x − 256·Σ high·x − 128·Σ x      (mod 2³²)
//! ```

#![allow(dead_code, unused_imports, unused_macros, reason = "each build uses only a part")]

use core::ops::{Add, BitAnd, BitXor, Mul, Shr, Sub};

use crate::memory::{DebugUnwrap, Rows};

/// Eight `i16`, in words so that they are aligned.
pub(crate) type Run = [i32; 4];
/// Four lines of weights, for one run of inputs. A *band* is the tiles of the same lines.
pub(crate) type Tile = [Run; 4];
/// The sums of eight rows: two bands of 16-bit weights, or a packed band's low and then high bytes.
pub(crate) type Block = [i32; 8];

pub(crate) const ZERO_OF_LOW_BYTE: i32 = 128;

/// Work that is written once for lanes of every width.
pub(crate) trait IntegerKernel {
    type Output;
    fn run<const N: usize, L: Integers<N>>(self) -> Self::Output;
}

/// `N` lanes of `i32`. Callers keep each result in range, which the portable lane checks in tests.
pub(crate) trait Integers<const N: usize>:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + BitAnd<Output = Self>
    + BitXor<Output = Self>
    + Shr<u32, Output = Self>
{
    fn splat(value: i32) -> Self;
    fn load(from: &[i32; N]) -> Self;
    fn widen(from: &[i16; N]) -> Self;
    fn to_array(self) -> [i32; N];
    fn saturate(self) -> [i16; N];
    fn at_least(self, floor: Self) -> Self;
    fn at_most(self, ceiling: Self) -> Self;

    /// Writes each row's sum of products with `x`, modulo 2³². Rows past the last band get 0.
    fn multiply<const PACKED: bool>(sums: &mut [Block], tiles: &[Tile], x: &[Run]);
}

/// Lanes that hold sums, or pairs of `i16`. A tile fills `16 / N` of them, which are its *parts*.
pub(super) trait Pairs<const N: usize>: Copy {
    fn words(from: &[i32; N]) -> Self;
    /// The run, as often as it fits.
    fn repeat(run: &Run) -> Self;
    /// Adds the products of the `i16`s, each to some lane of its own run.
    fn add_products(self, words: Self, x: Self) -> Self;
    fn high_bytes(self) -> Self;
    /// Takes away 256 times the sums of the `high` bytes.
    fn without(self, high: Self) -> Self;
    /// The total of each run, in the parts of two tiles.
    fn totals(first: [Self; 4], second: [Self; 4]) -> Block;
}

#[inline(always)]
pub(super) fn multiply<const N: usize, L: Pairs<N>, const PACKED: bool>(
    sums: &mut [Block],
    tiles: &[Tile],
    x: &[Run],
) {
    let mut start = L::words(&[0; N]);
    if PACKED {
        let minus_zeros = L::words(&[-ZERO_OF_LOW_BYTE << 16 | -ZERO_OF_LOW_BYTE & 0xffff; N]);
        for run in x {
            start = start.add_products(minus_zeros, L::repeat(run));
        }
    }
    let mut bands = tiles.rows(x.len());
    for sums in sums {
        let first = bands.next().debug_unwrap();
        *sums = match if PACKED { None } else { bands.next() } {
            Some(second) => block::<N, L, PACKED, true>([first, second], x, start),
            None => block::<N, L, PACKED, false>([first; 2], x, start),
        };
    }
}

/// The sums of one packed band, of one plain band, or of `BOTH`.
#[inline(always)]
fn block<const N: usize, L: Pairs<N>, const PACKED: bool, const BOTH: bool>(
    [band, next]: [&[Tile]; 2],
    x: &[Run],
    start: L,
) -> Block {
    let (mut first, mut second) = ([start; 4], [L::words(&[0; N]); 4]);
    for ((tile, next), run) in band.iter().zip(next).zip(x) {
        let (parts, next) = (tile.as_flattened().as_chunks().0, next.as_flattened().as_chunks().0);
        let x = L::repeat(run);
        unroll!(part < 16 / N => {
            let words = L::words(&parts[part]);
            first[part] = first[part].add_products(words, x);
            if PACKED || BOTH {
                let words = if PACKED { words.high_bytes() } else { L::words(&next[part]) };
                second[part] = second[part].add_products(words, x);
            }
        });
    }
    if PACKED {
        unroll!(part < 16 / N => first[part] = first[part].without(second[part]));
    }
    L::totals(first, second)
}

/// Defines a vector backend's private register type, from the methods of [`Pairs`] and perhaps those of
/// [`Integers`], whose bodies call intrinsics. `by` names the role of the token that proves them.
macro_rules! integer_backend {
    ($lanes:ident($register:ty; $width:literal) by $role:ident, Pairs { $($pairs:tt)+ }) => {
        use core::mem::transmute;

        use super::lanes::{self, Block, Pairs, Run, Tile};
        use crate::simd::arch::$role::Token;

        #[derive(Clone, Copy)]
        struct $lanes($register);

        impl Pairs<$width> for $lanes {
            integer_backend! { @methods
                fn words(from: &[i32; $width]) -> Self { Self(transmute::<[i32; $width], $register>(*from)) }
                $($pairs)+
            }
        }
    };
    (
        $lanes:ident($register:ty; $width:literal),
        operators { $($operator:ident $method:ident $intrinsic:ident),+ }
        Shr { $($shift:tt)+ } Integers { $($integers:tt)+ } Pairs { $($pairs:tt)+ }
    ) => {
        use super::lanes::{IntegerKernel, Integers};

        integer_backend! {
            $lanes($register; $width) by native,
            Pairs {
                fn without(self, high: Self) -> Self { self - high * Self::splat(256) }
                $($pairs)+
            }
        }

        $(impl core::ops::$operator for $lanes {
            type Output = Self;
            integer_backend!(@methods fn $method(self, other: Self) -> Self { Self($intrinsic(self.0, other.0)) });
        })+

        impl core::ops::Shr<u32> for $lanes {
            type Output = Self;
            integer_backend!(@methods $($shift)+);
        }

        impl Integers<$width> for $lanes {
            integer_backend! { @methods
                fn splat(value: i32) -> Self { Self::words(&[value; $width]) }
                fn load(from: &[i32; $width]) -> Self { Self::words(from) }
                fn to_array(self) -> [i32; $width] { transmute::<$register, [i32; $width]>(self.0) }
                $($integers)+
            }

            #[inline(always)]
            fn multiply<const PACKED: bool>(sums: &mut [Block], tiles: &[Tile], x: &[Run]) {
                #[cfg(all(feature = "avx512", target_arch = "x86_64"))]
                if let Some(token) = crate::simd::arch::dispatch::Backend::detect().wide
                    // Fewer would not pay for the call.
                    && tiles.len() >= 4
                {
                    return super::avx512::multiply::<PACKED>(token, sums, tiles, x);
                }
                lanes::multiply::<$width, Self, PACKED>(sums, tiles, x)
            }
        }
    };
    (@methods $(fn $name:ident $arguments:tt -> $output:ty $body:block)+) => {$(
        #[inline(always)]
        #[allow(unused_unsafe, reason = "some intrinsics are safe")]
        fn $name $arguments -> $output {
            // SAFETY: only a function that takes the token names the type, and the token proves that the
            // CPU has these instructions. Memory is reached only through references to whole arrays.
            unsafe { $body }
        }
    )+};
}
pub(super) use integer_backend;
