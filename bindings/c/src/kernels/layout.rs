//! Joining, splitting and moving arrays.

use policy_kernels::Error;
use policy_kernels::layout::{self, Edge};

use super::lists::{Inputs, Outputs};
use crate::pointers::{area, input, output, span};
use crate::status::{attempt, pk_error, pk_status};

/// The values in an array of this shape. If that overflows, the array is refused.
fn volume(shape: &[usize]) -> usize {
    shape.iter().fold(1, |volume, &size| area(volume, size))
}

unsafe fn lens_of<'a>(
    lens: *const usize,
    count: usize,
) -> Result<impl Fn(usize) -> usize + 'a, Error> {
    let lens = input("lens", lens, count)?;
    Ok(move |index| lens.get(index).copied().unwrap_or(0))
}

/// Joins `count` arrays of `lens` values along an axis, as `torch.cat` does. `shape` is that of `out`.
/// To stack arrays, give `shape` an axis of `count`, and join along that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_concat(
    out: *mut f32,
    inputs: *const *const f32,
    lens: *const usize,
    count: usize,
    shape: *const usize,
    rank: usize,
    axis: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let shape = input("shape", shape, rank)?;
        let inputs = Inputs::new("inputs", inputs, count, lens_of(lens, count)?)?;
        layout::concat(inputs.output(out, volume(shape), shape)?, inputs.all(), shape, axis)
    })
}

/// The inverse of `pk_concat`, and so its gradient. `shape` is that of `joined`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_split(
    outputs: *const *mut f32,
    lens: *const usize,
    count: usize,
    joined: *const f32,
    shape: *const usize,
    rank: usize,
    axis: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let shape = input("shape", shape, rank)?;
        let joined = input("joined", joined, volume(shape))?;
        let mut outputs =
            Outputs::new(outputs, count, lens_of(lens, count)?, [span(joined), span(shape)])?;
        layout::split(outputs.all(), joined, shape, axis)
    })
}

/// Copies the view of `source` with this shape and these strides, which count values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_copy_strided(
    out: *mut f32,
    source: *const f32,
    source_len: usize,
    shape: *const usize,
    strides: *const usize,
    rank: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (shape, strides) = (input("shape", shape, rank)?, input("strides", strides, rank)?);
        let source = input("source", source, source_len)?;
        let out = output("out", out, volume(shape), &[span(source), span(shape), span(strides)])?;
        layout::copy_strided(out, source, shape, strides)
    })
}

/// Copies an image, moved down and right. What is uncovered is `*fill`, or for NULL the nearest pixel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_shift_image(
    out: *mut f32,
    image: *const f32,
    channels: usize,
    height: usize,
    width: usize,
    down: isize,
    right: isize,
    fill: *const f32,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let (shape, edge) = (
            [channels, height, width],
            fill.as_ref().map_or(Edge::Repeat, |&fill| Edge::Fill(fill)),
        );
        let image = input("image", image, volume(&shape))?;
        layout::shift_image(
            output("out", out, image.len(), &[span(image)])?,
            image,
            shape,
            [down, right],
            edge,
        )
    })
}
