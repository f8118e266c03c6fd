//! Register tiles of four rows by four columns, for products with few zeros.
//!
//! A step loads four values of each side, and adds their outer product to the sixteen sums.

use core::mem::offset_of;

use super::{AlongDepth, Strided, turns};

/// The rows and columns of a tile.
pub(crate) const TILE: [usize; 2] = [4, 4];

/// Fills `count` tiles side by side with `start + a·b`. Each side's stride is the one that is not 1.
///
/// # Safety
/// The tiles must lie within `out` and `start`, and `a` and `b` must be `depth` deep. `count` and
/// `depth` must be at least 1.
#[inline(always)]
pub(crate) unsafe fn tiles(
    out: Strided,
    start: Option<Strided>,
    [a, b]: [Strided; 2],
    layout: AlongDepth,
    [count, depth]: [usize; 2],
) {
    // With no start, a step before the loop writes the sums, which saves zeroing and adding them.
    let (turns, left_out) = turns(depth - usize::from(start.is_none()), 6);
    let (kernel, along): (unsafe fn(&Job, _, _, _), _) = match layout {
        AlongDepth::Both => (both_along_depth, [true, true]),
        AlongDepth::Left => (left_along_depth, [true, false]),
        AlongDepth::Neither => (neither_along_depth, [false, false]),
    };
    let back = along.map(|along| if along && start.is_some() { left_out } else { 0 });
    let start = start.unwrap_or(Strided { start: core::ptr::null(), stride: 0 });
    let job = Job {
        a: Strided { start: a.start.wrapping_sub(back[0]), ..a },
        b_stride: b.stride,
        left_out,
        turns,
        shift: 4 - 4 * left_out as isize,
        start_stride: start.stride,
        out_stride: out.stride,
        out_end: out.start.wrapping_add(TILE[1] * count),
    };
    // SAFETY: the caller vouches for every cell. The steps that would read outside are left out.
    unsafe { kernel(&job, out.start, start.start, b.start.wrapping_sub(back[1])) }
}

#[repr(C)]
struct Job {
    /// One `ldm` loads this and the two fields after it.
    a: Strided,
    b_stride: usize,
    /// One `ldrd` loads this and the next.
    left_out: usize,
    turns: usize,
    /// From a line's first value to where step 0 would read, if that value has written the sums.
    shift: isize,
    start_stride: usize,
    /// One `ldrd` loads this and the next.
    out_stride: usize,
    out_end: *const f32,
}

/// The assembly for one side of a product, whose values go to four `s` registers.
///
/// A side that lies `along` the depth has a pointer to each of four lines. One that lies `across` has its
/// four values together, and only a pointer and a stride. Both start with a pointer in their first register
/// and a stride in their second, so the four lines end up in the first, fourth, third and second.
macro_rules! side {
    (point along $a:literal $b:literal $c:literal $d:literal) => {
        concat!("add ", $d, ", ", $a, ", ", $b, "\n add ", $c, ", ", $d, ", ", $b, "\n add ", $b, ", ", $c, "\n")
    };
    (load along [$a:literal $b:literal $c:literal $d:literal] $step:literal to $w:literal $x:literal $y:literal $z:literal) => {
        concat!(
            "vldr s", $w, ", [", $a, ", #4 * ", $step, "]\n vldr s", $x, ", [", $d, ", #4 * ", $step, "]\n",
            "vldr s", $y, ", [", $c, ", #4 * ", $step, "]\n vldr s", $z, ", [", $b, ", #4 * ", $step, "]\n",
        )
    };
    (load across [$at:literal $($unused:literal)+] $step:literal to $w:literal $x:literal $y:literal $z:literal) => {
        concat!(
            "vldr s", $w, ", [", $at, "]\n vldr s", $x, ", [", $at, ", #4]\n",
            "vldr s", $y, ", [", $at, ", #8]\n vldr s", $z, ", [", $at, ", #12]\n",
        )
    };
    (after_step across $at:literal $stride:literal) => { concat!("add ", $at, ", ", $stride, "\n") };
    (move along by $bytes:literal $($line:literal)+) => { concat!($("adds ", $line, ", ", $bytes, "\n",)+) };
    (load_shift along) => { "ldr r9, [lr, #{shift}]\n" };
    (load_shift across) => { "/* Only lines need {shift}. */\n" };
    (next_tile along) => { "add r12, r12, r6, lsl #2\n" };
    (next_tile across) => { "add r12, #16\n" };
    (point across $($unused:tt)+) => { "" };
    (after_step along $($unused:tt)+) => { "" };
    (move across $($unused:tt)+) => { "" };
}

/// The assembly that loads a step's values of `a` to `s16` to `s19`, and those of `b` to `s20` to `s23`.
macro_rules! load_step {
    ($a:ident $b:ident $step:literal) => {
        concat!(
            side!(load $a ["r1" "r2" "r3" "r4"] $step to 16 17 18 19),
            side!(load $b ["r5" "r6" "r7" "r8"] $step to 20 21 22 23),
            side!(after_step $a "r1" "r2"),
            side!(after_step $b "r5" "r6"),
        )
    };
}

/// The assembly that loads or stores the sums, at `r0` and in rows that are `r9` apart.
#[rustfmt::skip]
macro_rules! each_row {
    ($move:literal) => {
        concat!(
            $move, " r0, {{s0-s3}}\n add r0, r9\n",
            $move, " r0, {{s4-s7}}\n add r0, r9\n",
            $move, " r0, {{s8-s11}}\n add r0, r9\n",
            $move, " r0, {{s12-s15}}\n",
        )
    };
}

/// Defines the function that fills a row of tiles, for one way that each side lies.
macro_rules! kernel {
    ($name:ident, a: $a:ident, b: $b:ident) => {
        /// The sums are `s0` to `s15`, by rows. `r1` to `r4` serve `a`, and `r5` to `r8` serve `b`. `r10` is
        /// `out`, `r11` is `start`, `r12` is `b`, and `lr` is `job`.
        #[inline(never)]
        unsafe fn $name(job: &Job, out: *const f32, start: *const f32, b: *const f32) {
            // SAFETY: the caller vouches for the memory, and all that the C convention keeps is restored.
            unsafe { fpu_asm!(
                "push {{r4-r11}}",
                "vpush {{s16-s27}}",
                "mov lr, r0",
                "mov r10, r1",
                "mov r11, r2",
                "mov r12, r3",
                "3: ldm lr, {{r1, r2, r6}}",
                "mov r5, r12",
                side!(next_tile $b),
                side!(point $a "r1" "r2" "r3" "r4"),
                side!(point $b "r5" "r6" "r7" "r8"),
                "movs r0, r11",
                "bne 6f",
                load_step!($a $b "0"),
                "vmul.f32 s0, s16, s20", "vmul.f32 s1, s16, s21", "vmul.f32 s2, s16, s22", "vmul.f32 s3, s16, s23",
                "vmul.f32 s4, s17, s20", "vmul.f32 s5, s17, s21", "vmul.f32 s6, s17, s22", "vmul.f32 s7, s17, s23",
                "vmul.f32 s8, s18, s20", "vmul.f32 s9, s18, s21", "vmul.f32 s10, s18, s22", "vmul.f32 s11, s18, s23",
                "vmul.f32 s12, s19, s20", "vmul.f32 s13, s19, s21", "vmul.f32 s14, s19, s22", "vmul.f32 s15, s19, s23",
                side!(load_shift $a),
                side!(move $a by "r9" "r1" "r2" "r3" "r4"),
                side!(move $b by "r9" "r5" "r6" "r7" "r8"),
                "ldrd r0, r9, [lr, #{left_out}]",
                enter_at_step!("0,1,2,3,4,5,6"),
                "6: ldr r9, [lr, #{start_stride}]",
                each_row!("vldmia"),
                "add r11, #16",
                "ldrd r0, r9, [lr, #{left_out}]",
                enter_at_step!("0,1,2,3,4,5,6"),
                ".irp step,0,1,2,3,4,5",
                r"2\step:",
                load_step!($a $b r"\step"),
                multiply_add!([0 1 2 3] += 16 * [20 21 22 23] via [24 25 26 27]),
                multiply_add!([4 5 6 7] += 17 * [20 21 22 23] via [24 25 26 27]),
                multiply_add!([8 9 10 11] += 18 * [20 21 22 23] via [24 25 26 27]),
                multiply_add!([12 13 14 15] += 19 * [20 21 22 23] via [24 25 26 27]),
                ".endr",
                "26:",
                side!(move $a by "#24" "r1" "r2" "r3" "r4"),
                side!(move $b by "#24" "r5" "r6" "r7" "r8"),
                "subs r9, #1",
                "bne 20b",
                "mov r0, r10",
                "ldrd r9, r1, [lr, #{out_stride}]",
                each_row!("vstmia"),
                "add r10, #16",
                "cmp r10, r1",
                "bne 3b",
                "vpop {{s16-s27}}",
                "pop {{r4-r11}}",
                shift = const offset_of!(Job, shift),
                left_out = const offset_of!(Job, left_out),
                start_stride = const offset_of!(Job, start_stride),
                out_stride = const offset_of!(Job, out_stride),
                inout("r0") job => _, inout("r1") out => _, inout("r2") start => _, inout("r3") b => _,
                out("r12") _, out("lr") _,
            ) }
        }
    };
}

kernel!(both_along_depth, a: along, b: along);
kernel!(left_along_depth, a: along, b: across);
kernel!(neither_along_depth, a: across, b: across);
