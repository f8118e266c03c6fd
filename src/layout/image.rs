//! Shifting rows of pixels and whole images, for augmentation.

use crate::Error;
use crate::error::{check_len, volume};
use crate::memory::Rows;

/// What fills the pixels that a shift uncovers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge<T> {
    /// The nearest pixel of the source, as in DrQ.
    Repeat,
    /// One value, such as zero.
    Fill(T),
}

/// Copies a row of pixels, moved `right` places. A negative number moves it left.
///
/// ```
/// use policy_kernels::layout::{Edge, copy_row};
///
/// let mut out = [0_u8; 3];
/// copy_row(&mut out, &[1, 2, 3], -1, Edge::Repeat)?;
/// assert_eq!(out, [2, 3, 3]);
/// # Ok::<(), policy_kernels::Error>(())
/// ```
#[inline]
pub fn copy_row<T: Copy>(
    out: &mut [T],
    row: &[T],
    right: isize,
    edge: Edge<T>,
) -> Result<(), Error> {
    check_len("out", out, row.len())?;
    let (Some(&first), Some(&last)) = (row.first(), row.last()) else { return Ok(()) };
    let gap = right.unsigned_abs().min(row.len());
    let kept = row.len() - gap;
    let (uncovered, to, from, nearest) = if right >= 0 {
        let (uncovered, to) = out.split_at_mut(gap);
        (uncovered, to, row.get(..kept), first)
    } else {
        let (to, uncovered) = out.split_at_mut_checked(kept).unwrap_or_default();
        (uncovered, to, row.get(gap..), last)
    };
    if let Some(from) = from.filter(|from| from.len() == to.len()) {
        to.copy_from_slice(from);
    }
    uncovered.fill(match edge {
        Edge::Repeat => nearest,
        Edge::Fill(value) => value,
    });
    Ok(())
}

/// Copies an image of `[channels, height, width]`, moved `[down, right]`. Negative numbers move it
/// up and left. A shift may be larger than the image.
pub fn shift_image<T: Copy>(
    out: &mut [T],
    image: &[T],
    shape: [usize; 3],
    [down, right]: [isize; 2],
    edge: Edge<T>,
) -> Result<(), Error> {
    check_len("image", image, volume("shape", &shape)?)?;
    check_len("out", out, image.len())?;
    if image.is_empty() {
        return Ok(());
    }
    let (height, width) = (shape[1], shape[2]);
    let plane = height * width;
    for (out, channel) in out.rows_mut(plane).zip(image.rows(plane)) {
        for (y, out) in out.rows_mut(width).enumerate() {
            let distance = down.unsigned_abs();
            let wanted =
                if down >= 0 { y.checked_sub(distance) } else { Some(y.saturating_add(distance)) };
            let nearest = wanted.unwrap_or(0).min(height - 1);
            match edge {
                Edge::Fill(value) if wanted != Some(nearest) => out.fill(value),
                _ => {
                    let row = channel.get(nearest * width..(nearest + 1) * width);
                    copy_row(out, row.unwrap_or_default(), right, edge)?;
                }
            }
        }
    }
    Ok(())
}
