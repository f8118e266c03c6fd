//! The dot product of each of some runs with each of some others, in vector registers.

use crate::simd::arch::register::Register;
use crate::simd::arch::window::{First, Whole, Window};

/// Each sum takes `PARTS` registers, 1 or 2. Two give the bits of one that is twice as wide.
pub(super) struct DotTile<V: Register, const ROWS: usize, const COLUMNS: usize, const PARTS: usize>
{
    a: [*const V::Scalar; ROWS],
    b: [*const V::Scalar; COLUMNS],
    sums: [[[V; COLUMNS]; ROWS]; PARTS],
}

impl<V: Register, const ROWS: usize, const COLUMNS: usize, const PARTS: usize>
    DotTile<V, ROWS, COLUMNS, PARTS>
{
    /// # Safety
    /// Each pointer must start `depth` readable values.
    #[inline(always)]
    pub(super) unsafe fn sum(
        a: [*const V::Scalar; ROWS],
        b: [*const V::Scalar; COLUMNS],
        depth: usize,
    ) -> Self {
        let (mut tile, mut at) = (Self { a, b, sums: [[[V::zero(); COLUMNS]; ROWS]; PARTS] }, 0);
        // SAFETY: each step ends within the depth.
        unsafe {
            while depth - at >= PARTS * V::WIDTH {
                unroll!(part < PARTS => tile.step(part, at + part * V::WIDTH, Whole));
                at += PARTS * V::WIDTH;
            }
            if PARTS == 2 && depth - at > V::WIDTH {
                tile.step(0, at, Whole);
                tile.step(PARTS - 1, at + V::WIDTH, First(depth - at - V::WIDTH));
            } else if at < depth {
                tile.step(0, at, First(depth - at));
                // One wide register would add zeros to the second part, which turns −0 into 0.
                for sum in tile.sums[1..].as_flattened_mut().as_flattened_mut() {
                    *sum = *sum + V::zero();
                }
            }
        }
        tile
    }

    /// # Safety
    /// The window, placed at `at`, must end within every run.
    #[inline(always)]
    unsafe fn step(&mut self, part: usize, at: usize, window: impl Window<V>) {
        let (mut a, sums) = ([V::zero(); ROWS], &mut self.sums[part]);
        // SAFETY: the caller keeps the window within the depth.
        unsafe {
            unroll!(i < ROWS => a[i] = window.read(self.a[i].add(at)));
            unroll!(j < COLUMNS => {
                let b = window.read(self.b[j].add(at));
                unroll!(i < ROWS => sums[i][j] = a[i].mul_add(b, sums[i][j]));
            });
        }
    }

    /// Four of the results, counted along the rows from `first`.
    #[inline(always)]
    pub(super) fn totals(&self, first: usize) -> [V::Scalar; 4] {
        let (low, high) = (self.sums[0].as_flattened(), self.sums[PARTS - 1].as_flattened());
        let mut sums = [V::zero(); 4];
        unroll!(i < 4 => {
            let (low, high) = (low[first + i], high[first + i]);
            sums[i] = if PARTS == 2 { low + high } else { low.narrow(V::add) };
        });
        V::sum_each(sums)
    }
}
