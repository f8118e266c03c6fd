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

/// Lanes that also read as pairs of `i16`. A tile fills `16 / N` of them, which are its *parts*.
pub(super) trait Pairs<const N: usize>: Integers<N> {
    /// The run, as often as it fits.
    fn repeat(run: &Run) -> Self;
    /// Adds the products of the `i16`s, each to some lane of its own run.
    fn add_products(self, words: Self, x: Self) -> Self;
    fn high_bytes(self) -> Self;
    /// The total of each run, in the parts of two tiles.
    fn totals(first: [Self; 4], second: [Self; 4]) -> Block;
}

#[inline(always)]
pub(super) fn multiply<const N: usize, L: Pairs<N>, const PACKED: bool>(
    sums: &mut [Block],
    tiles: &[Tile],
    x: &[Run],
) {
    let mut start = L::splat(0);
    if PACKED {
        let minus_zeros = L::splat(-ZERO_OF_LOW_BYTE << 16 | -ZERO_OF_LOW_BYTE & 0xffff);
        for run in x {
            start = start.add_products(minus_zeros, L::repeat(run));
        }
    }
    let mut bands = tiles.rows(x.len());
    for sums in sums {
        let [mut first, mut second] = band::<N, L, PACKED>(bands.next().debug_unwrap(), x, start);
        if PACKED {
            unroll!(part < 16 / N => first[part] = first[part] - second[part] * L::splat(256));
        } else {
            [second, _] = band::<N, L, PACKED>(bands.next().unwrap_or(&[]), x, start);
        }
        *sums = L::totals(first, second);
    }
}

/// The products with whole words, added to `start`, and if `PACKED` those with the high bytes.
#[inline(always)]
fn band<const N: usize, L: Pairs<N>, const PACKED: bool>(
    tiles: &[Tile],
    x: &[Run],
    start: L,
) -> [[L; 4]; 2] {
    let (mut whole, mut high) = ([start; 4], [L::splat(0); 4]);
    for (tile, run) in tiles.iter().zip(x) {
        let (parts, x) = (tile.as_flattened().as_chunks().0, L::repeat(run));
        unroll!(part < 16 / N => {
            let words = L::load(&parts[part]);
            whole[part] = whole[part].add_products(words, x);
            if PACKED {
                high[part] = high[part].add_products(words.high_bytes(), x);
            }
        });
    }
    [whole, high]
}

/// Defines a vector backend's private register type, with its operators and the methods of
/// [`Integers`] and [`Pairs`], whose bodies call intrinsics.
macro_rules! integer_backend {
    (
        $lanes:ident($register:ty; $width:literal),
        $($operator:ident { $($operator_method:tt)+ })+
        ; Integers { $($integers:tt)+ } Pairs { $($pairs:tt)+ }
    ) => {
        use core::mem::transmute;
        use core::ops::{Add, BitAnd, BitXor, Mul, Shr, Sub};

        use super::lanes::{self, Block, IntegerKernel, Integers, Pairs, Run, Tile};
        use crate::simd::arch::native::Token;

        #[derive(Clone, Copy)]
        struct $lanes($register);

        $(integer_backend!(@operator $lanes $operator $($operator_method)+);)+

        impl Integers<$width> for $lanes {
            integer_backend! { @methods
                fn splat(value: i32) -> Self { Self::load(&[value; $width]) }
                fn load(from: &[i32; $width]) -> Self { Self(transmute::<[i32; $width], $register>(*from)) }
                fn to_array(self) -> [i32; $width] { transmute::<$register, [i32; $width]>(self.0) }
                $($integers)+
            }

            #[inline(always)]
            fn multiply<const PACKED: bool>(sums: &mut [Block], tiles: &[Tile], x: &[Run]) {
                lanes::multiply::<$width, Self, PACKED>(sums, tiles, x)
            }
        }

        impl Pairs<$width> for $lanes {
            integer_backend!(@methods $($pairs)+);
        }
    };
    (@operator $lanes:ident Shr $($method:tt)+) => {
        impl Shr<u32> for $lanes { type Output = Self; integer_backend!(@methods $($method)+); }
    };
    (@operator $lanes:ident $operator:ident $method:ident $intrinsic:ident) => {
        impl $operator for $lanes {
            type Output = Self;
            integer_backend!(@methods fn $method(self, other: Self) -> Self { Self($intrinsic(self.0, other.0)) });
        }
    };
    (@methods $(fn $name:ident $arguments:tt -> $output:ty $body:block)+) => {$(
        #[inline(always)]
        #[allow(unused_unsafe, reason = "some intrinsics are safe")]
        fn $name $arguments -> $output {
            // SAFETY: only the backend's `run` names the type, and its token proves that the CPU has
            // these instructions. Memory is reached only through references to whole arrays.
            unsafe { $body }
        }
    )+};
}
pub(super) use integer_backend;
