//! Shifting rows of pixels and whole images, for augmentation.

use crate::Error;
use crate::error::{check_len, volume};
use crate::memory::{self, DebugUnwrap, Rows};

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
    shift_rows(out, row, row.len(), right, edge);
    Ok(())
}

/// Moves all the rows in one copy, then mends the pixels that crossed from one row into the next.
#[inline]
fn shift_rows<T: Copy>(out: &mut [T], rows: &[T], width: usize, right: isize, edge: Edge<T>) {
    debug_assert!(out.len() == rows.len() && rows.len().is_multiple_of(width));
    // Pixels of no size need no moving, and there can be so many that an index would overflow.
    if size_of::<T>() == 0 {
        return;
    }
    let gap = right.unsigned_abs().min(width);
    // An image that is shifted by its whole height leaves no rows.
    let Some(kept) = rows.len().checked_sub(gap) else { return };
    let (to, from) = if right >= 0 {
        (out.get_mut(gap..), rows.get(..kept))
    } else {
        (out.get_mut(..kept), rows.get(gap..))
    };
    memory::copy(to.debug_unwrap(), from.debug_unwrap());
    if gap == 0 {
        return;
    }
    let (mut uncovered, mut nearest) = if right >= 0 { (0, 0) } else { (width - gap, width - 1) };
    while let (Some(out), Some(&pixel)) =
        (out.get_mut(uncovered..uncovered + gap), rows.get(nearest))
    {
        out.fill(if let Edge::Fill(value) = edge { value } else { pixel });
        (uncovered, nearest) = (uncovered + width, nearest + width);
    }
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
    let (plane, gap) = (height * width, down.unsigned_abs().min(height) * width);
    let (kept, moved, uncovered, nearest) = if down >= 0 {
        (0..plane - gap, gap..plane, 0..gap, 0..width)
    } else {
        (gap..plane, 0..plane - gap, plane - gap..plane, plane - width..plane)
    };
    for (out, channel) in out.rows_mut(plane).zip(image.rows(plane)) {
        let [kept, nearest] =
            [&kept, &nearest].map(|range| channel.get(range.clone()).debug_unwrap());
        shift_rows(out.get_mut(moved.clone()).debug_unwrap(), kept, width, right, edge);
        for out in out.get_mut(uncovered.clone()).debug_unwrap().rows_mut(width) {
            match edge {
                Edge::Repeat => copy_row(out, nearest, right, edge)?,
                Edge::Fill(value) => out.fill(value),
            }
        }
    }
    Ok(())
}
