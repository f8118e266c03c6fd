//! The map and zip driver: applies a formula at every position of some slices.
//!
//! Callers check that the slices are equally long, and a debug build asserts it. A release build
//! stops at the end of the shortest.

use core::marker::PhantomData;
use core::ops::Range;

use super::formula::{Blocks, Formula, formula};
use super::operand::Operands;
use crate::simd::arch::dispatch::Backend;
use crate::simd::arch::lanes::Lanes;
use crate::simd::arch::pair::{Four, Pair};
use crate::simd::arch::register::{Lanewise, Register};
use crate::simd::arch::threads::{self, Shared};
use crate::simd::arch::window::{First, Whole, Window};
use crate::target::WANTS_LEAST_FLASH;
use crate::{Real, memory};

/// From this many registers on, a sweep first steps to an aligned address.
const ALIGN_FROM: usize = 32;
/// A thread's least share of a costly sweep, in bytes of output.
const BYTES_PER_THREAD: usize = 512 * 1024;

#[inline]
pub(crate) fn map<T: Real, const N: usize>(
    out: &mut [T],
    operands: impl Operands<T, N>,
    formula: impl Formula<1, N>,
) {
    sweep([out], operands, formula);
}

#[inline]
pub(crate) fn map_costly<T: Real, const N: usize>(
    out: &mut [T],
    operands: impl Operands<T, N>,
    formula: impl Formula<1, N>,
) {
    sweep_costly([out], operands, formula);
}

#[inline]
pub(crate) fn scale<T: Real>(values: &mut [T], factor: T) {
    sweep([values], (factor,), formula!(|[x], factor| [x * factor]));
}

#[inline]
pub(crate) fn sweep<T: Real, const M: usize, const N: usize>(
    outputs: [&mut [T]; M],
    operands: impl Operands<T, N>,
    formula: impl Formula<M, N>,
) {
    Backend::detect().run_lanewise(Sweep::<_, _, _, M, N, false>::new(outputs, operands, formula));
}

/// For a formula that is bound by arithmetic: it is unrolled to suit, and may use several threads.
#[inline]
pub(crate) fn sweep_costly<T: Real, const M: usize, const N: usize>(
    outputs: [&mut [T]; M],
    operands: impl Operands<T, N>,
    formula: impl Formula<M, N>,
) {
    let backend = Backend::detect();
    let whole = Sweep::<_, _, _, M, N, true>::new(outputs, operands, formula);
    threads::spread(whole.range.clone(), BYTES_PER_THREAD / size_of::<T>(), 64, |range| {
        backend.run_lanewise(Sweep { range, ..whole });
    });
}

/// A sweep inside a kernel, which already knows its backend.
#[inline(always)]
pub(crate) fn sweep_on<V: Register, const M: usize, const N: usize>(
    outputs: [&mut [V::Scalar]; M],
    operands: impl Operands<V::Scalar, N>,
    formula: impl Formula<M, N>,
) {
    Sweep::<_, _, _, M, N, false>::new(outputs, operands, formula).run::<V>();
}

/// `range` is within every output and operand, and no other sweep writes there.
// With the operands last, the compiler does not read a number and the pointer after it in one wide
// load, which would stall on the two stores that wrote them.
#[repr(C)]
struct Sweep<'a, T, I, F, const M: usize, const N: usize, const COSTLY: bool> {
    outputs: [Shared<T>; M],
    range: Range<usize>,
    formula: F,
    operands: I,
    borrow: PhantomData<&'a ()>,
}

impl<'a, T, I, F, const M: usize, const N: usize, const COSTLY: bool>
    Sweep<'a, T, I, F, M, N, COSTLY>
where
    T: Real,
    I: Operands<T, N>,
    F: Formula<M, N>,
{
    #[inline(always)]
    fn new(slices: [&'a mut [T]; M], operands: I, formula: F) -> Self {
        let mut len = operands.len();
        let mut outputs = [Shared(core::ptr::null_mut()); M];
        unroll!(i < M => {
            len = len.min(slices[i].len());
            outputs[i] = Shared(slices[i].as_mut_ptr());
        });
        debug_assert!(operands.all_have(len) && slices.iter().all(|slice| slice.len() == len));
        Self { outputs, operands, formula, range: 0..len, borrow: PhantomData }
    }

    /// # Safety
    /// The window, placed at `at`, must be within `range`.
    #[inline(always)]
    unsafe fn read<V: Lanes<Scalar = T>>(
        &self,
        at: usize,
        window: impl Window<V>,
    ) -> ([V; M], [V; N]) {
        let mut current = [V::zero(); M];
        // SAFETY: `range` is in bounds. The compiler drops the reads that the formula ignores.
        unsafe {
            unroll!(i < M => current[i] = window.read(self.outputs[i].0.add(at)));
            (current, self.operands.read(at, window))
        }
    }

    /// # Safety
    /// The window, placed at `at`, must be within `range`.
    #[inline(always)]
    unsafe fn write<V: Lanes<Scalar = T>>(&self, at: usize, window: impl Window<V>, new: [V; M]) {
        // SAFETY: `range` is in bounds.
        unroll!(i < M => unsafe { window.write(self.outputs[i].0.add(at), new[i]) });
    }

    #[inline(always)]
    fn walk_in_blocks<V: Register<Scalar = T>, Usual: Lanes<Scalar = T>>(&self) {
        if const { V::WIDTH > 1 || matches!(F::BLOCKS, Blocks::Usual) } {
            self.walk::<V, Usual>();
        } else if const { matches!(F::BLOCKS, Blocks::Double) } {
            self.walk::<V, Pair<Usual>>();
        } else {
            self.walk::<V, V>();
        }
    }

    #[inline(always)]
    fn walk<V: Register<Scalar = T>, Block: Lanes<Scalar = T>>(&self) {
        let Range { start: mut at, end } = self.range;
        // A store that straddles two cache lines costs double.
        let mut stop = if Block::WIDTH == 1 { end } else { at };
        if V::WIDTH > 1 && end - at >= ALIGN_FROM * V::WIDTH {
            let position = self.outputs[0].0.addr() / size_of::<T>() + at;
            stop += position.wrapping_neg() % V::WIDTH;
        }
        // The head, the tail and any block that was turned down share one copy of the formula.
        loop {
            while at < stop {
                let window = First(V::WIDTH.min(stop - at));
                // SAFETY: the window ends at or before `stop`, which is within `range`.
                unsafe {
                    let (current, operands) = self.read::<V>(at, window);
                    self.write(at, window, self.formula.apply(current, operands));
                }
                at += window.0;
                memory::keep_rolled();
            }
            if at == end {
                return;
            }
            let blocks_end = end - (end - at) % Block::WIDTH;
            stop = end;
            while Block::WIDTH > 1 && at != blocks_end {
                // SAFETY: a whole block remains.
                let (current, operands) = unsafe { self.read::<Block>(at, Whole) };
                let Some(new) = self.formula.try_block(current, operands) else {
                    stop = at + Block::WIDTH;
                    break;
                };
                // SAFETY: it is the block that was just read.
                unsafe { self.write(at, Whole, new) };
                at += Block::WIDTH;
            }
        }
    }
}

impl<T, I, F, const M: usize, const N: usize, const COSTLY: bool> Lanewise<T>
    for Sweep<'_, T, I, F, M, N, COSTLY>
where
    T: Real,
    I: Operands<T, N>,
    F: Formula<M, N>,
{
    type Output = ();

    #[inline(always)]
    fn run<V: Register<Scalar = T>>(self) {
        // Four lanes side by side hide the wait for each result on a chip's FPU.
        if const { V::ON_FPU_CHIP && (COSTLY || WANTS_LEAST_FLASH) } {
            self.walk_in_blocks::<V, Four<V>>();
        } else if const { COSTLY } {
            self.walk::<V, V::CostlyBlock>();
        } else {
            self.walk_in_blocks::<V, V::Block>();
        }
    }
}
