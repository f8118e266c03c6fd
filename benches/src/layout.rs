//! The kernels that only move values. A row's size is that of the whole, joined array.

use policy_kernels::layout::{self, Edge};

use crate::data::{Inputs, Number};
use crate::harness::Bench;
use crate::slices::Rows;

const STACKS: [&str; 4] = [
    "stack of 4 axis 0",
    "stack of 4 blocks of 64",
    "stack of 4 blocks of 16",
    "stack of 4 last axis",
];

/// The shape of each input, and the axis, of a row of [`STACKS`] that fits in `len`.
pub fn stack_case(kernel: &str, len: usize) -> Option<([usize; 2], usize)> {
    let (each, case) = (len / 4, STACKS.iter().position(|&name| name == kernel)?);
    let (shape, axis) =
        [([1, each], 0), ([each / 64, 64], 1), ([each / 16, 16], 1), ([1, each], 2)][case];
    (shape[0] > 0).then_some((shape, axis))
}

pub fn run<T: Number>(bench: &mut Bench, inputs: &Inputs<T>) {
    let (len, source) = (inputs.len, &*inputs.signed[0]);
    let mut rows = Rows { bench, inputs };
    for (kernel, (shape, axis)) in
        STACKS.iter().filter_map(|kernel| Some((kernel, stack_case(kernel, len)?)))
    {
        let each = shape[0] * shape[1];
        let parts = inputs.signed.each_ref().map(|part| &part[..each]);
        rows.add(kernel, 2, |out| layout::stack(&mut out[..4 * each], &parts, &shape, axis));
        rows.add(&format!("un{kernel}"), 2, |out| {
            layout::unstack(&mut quarters(out, each), &source[..4 * each], &shape, axis)
        });
        rows.add(&format!("un{kernel} adding"), 3, |out| {
            layout::unstack_add(&mut quarters(out, each), &source[..4 * each], &shape, axis)
        });
    }
    let count = len / 7;
    rows.add("concat 5+2 columns", 2, |out| {
        layout::concat(
            &mut out[..7 * count],
            &[&source[..5 * count], &source[5 * count..7 * count]],
            &[count, 7],
            1,
        )
    });
    let side = len.isqrt();
    let (area, shape) = (side * side, [1, side, side]);
    rows.add("copy_strided transpose", 2, |out| {
        layout::copy_strided(&mut out[..area], source, &[side, side], &[1, side])
    });
    rows.add("shift_image", 2, |out| {
        layout::shift_image(&mut out[..area], &source[..area], shape, [1, -3], Edge::Repeat)
    });
}

fn quarters<T>(mut whole: &mut [T], each: usize) -> [&mut [T]; 4] {
    [(); 4].map(|()| whole.split_off_mut(..each).expect("four parts fit"))
}
