//! The layout kernels against loops over indices.

use core::fmt::Debug;

use proptest::collection::vec as vec_of;
use proptest::prelude::{prop_oneof, proptest};

use super::support::*;
use crate::layout::{self, Edge};
use crate::simd::testing::on_every_backend;

/// Every index of a shape, in row-major order.
fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![vec![]], |prefixes, &size| {
        prefixes
            .iter()
            .flat_map(|prefix| (0..size).map(move |i| [&prefix[..], &[i]].concat()))
            .collect()
    })
}

fn flat(index: &[usize], shape: &[usize]) -> usize {
    index.iter().zip(shape).fold(0, |at, (i, size)| at * size + i)
}

fn numbered<E: Copy>(range: core::ops::Range<usize>, make: fn(usize) -> E) -> Guarded<E> {
    Guarded::new(&range.clone().map(make).collect::<Vec<_>>(), PLACES[range.end % 4])
}

fn views<E>(parts: &[Guarded<E>]) -> Vec<&[E]> {
    parts.iter().map(|part| &**part).collect()
}

fn views_mut<E>(parts: &mut [Guarded<E>]) -> Vec<&mut [E]> {
    parts.iter_mut().map(|part| &mut **part).collect()
}

fn check_stack<E: Copy + PartialEq + Debug>(
    shape: &[usize],
    axis: usize,
    count: usize,
    make: fn(usize) -> E,
) {
    let len = shape.iter().product::<usize>();
    let inputs: Vec<_> = (0..count).map(|i| numbered(i * len..(i + 1) * len, make)).collect();
    let joined_shape = [&shape[..axis], &[count], &shape[axis..]].concat();
    let pick = |mut index: Vec<usize>| inputs[index.remove(axis)][flat(&index, shape)];
    let expected: Vec<E> = indices(&joined_shape).into_iter().map(pick).collect();
    on_every_backend(|| {
        let mut out = numbered(1..1 + count * len, make);
        layout::stack(&mut out, &views(&inputs), shape, axis).unwrap();
        assert_eq!(&*out, expected, "{count} of {shape:?} on axis {axis}");
        let mut parts: Vec<_> = (0..count).map(|_| numbered(7..7 + len, make)).collect();
        layout::unstack(&mut views_mut(&mut parts), &out, shape, axis).unwrap();
        assert_eq!(views(&parts), views(&inputs));
    });
}

#[test]
fn stack_copies_runs_of_every_width() {
    for width in lengths().chain([2047, 2048, 5000]) {
        check_stack(&[3, width], 1, 2, |i| i as u8);
        check_stack(&[2, width], 1, 3, |i| i as f32);
        check_stack(&[width], 1, 1 + width % 5, |i| i as f64);
        check_stack(&[width], 1, 4, |i| i as f32);
    }
    check_stack(&[700, 5], 1, 3, |i| (i as u8, i as u32));
    check_stack(&[3, 2], 1, 2, |_| ());
}

#[test]
fn concat_and_split_take_runs_of_unequal_widths() {
    let mut rng = rng(21);
    for case in 0..600 {
        let (rows, longest) = (rng.random_range(2..20), [5, 20, 40, 70, 300][case % 5]);
        let widths: Vec<usize> =
            (0..2 + case % 4).map(|_| rng.random_range(longest / 5..longest)).collect();
        let inputs: Vec<_> = widths
            .iter()
            .map(|width| numbered(case + width..case + width + rows * width, |i| i as u8))
            .collect();
        let row = |row| {
            inputs
                .iter()
                .zip(&widths)
                .flat_map(move |(input, &width)| &input[row * width..][..width])
        };
        let expected: Vec<u8> = (0..rows).flat_map(row).copied().collect();
        let shape = [rows, widths.iter().sum()];
        on_every_backend(|| {
            let mut out = numbered(0..expected.len(), |_| 0);
            layout::concat(&mut out, &views(&inputs), &shape, 1).unwrap();
            assert_eq!(&*out, expected, "{rows} rows of {widths:?}");
            let mut parts: Vec<_> =
                inputs.iter().map(|input| numbered(0..input.len(), |_| 0)).collect();
            layout::split(&mut views_mut(&mut parts), &out, &shape, 1).unwrap();
            assert_eq!(views(&parts), views(&inputs));
        });
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn stack_matches_torch(shape in vec_of(0..6_usize, 0..4), axis in 0..4_usize, count in 1..7_usize) {
        let axis = axis.min(shape.len());
        check_stack(&shape, axis, count, |i| i as u16);
    }

    #[test]
    fn unstack_add_accumulates(rows in 0..70_usize, width in prop_oneof![0..3_usize, 0..40_usize], count in 1..6_usize) {
        let len = rows * width;
        let stacked = numbered(0..count * len, |i| i as f32);
        on_every_backend(|| {
            let mut parts: Vec<_> = (0..count).map(|_| numbered(0..len, |i| 0.5 * i as f32)).collect();
            layout::unstack_add(&mut views_mut(&mut parts), &stacked, &[rows, width], 1).unwrap();
            for (at, index) in indices(&[rows, count, width]).iter().enumerate() {
                let own = index[0] * width + index[2];
                assert_eq!(parts[index[1]][own], at as f32 + 0.5 * own as f32);
            }
        });
    }

    #[test]
    fn concat_matches_torch(shape in vec_of(0..5_usize, 1..4), axis in 0..3_usize, sizes in vec_of(0..4_usize, 1..5)) {
        let axis = axis.min(shape.len() - 1);
        let with_size = |size| [&shape[..axis], &[size], &shape[axis + 1..]].concat();
        let len = |size| with_size(size).iter().product::<usize>();
        let inputs: Vec<_> = sizes.iter().enumerate().map(|(i, &size)| numbered(100 * i..100 * i + len(size), |i| i)).collect();
        let pick = |mut index: Vec<usize>| {
            let mut part = 0;
            while index[axis] >= sizes[part] {
                index[axis] -= sizes[part];
                part += 1;
            }
            inputs[part][flat(&index, &with_size(sizes[part]))]
        };
        let whole = with_size(sizes.iter().sum());
        let expected: Vec<_> = indices(&whole).into_iter().map(pick).collect();
        on_every_backend(|| {
            let mut out = numbered(0..expected.len(), |_| 0);
            layout::concat(&mut out, &views(&inputs), &whole, axis).unwrap();
            assert_eq!(&*out, expected);
            let mut parts: Vec<_> = inputs.iter().map(|input| numbered(0..input.len(), |_| 0)).collect();
            layout::split(&mut views_mut(&mut parts), &out, &whole, axis).unwrap();
            assert_eq!(views(&parts), views(&inputs));
        });
    }

    #[test]
    fn copy_strided_follows_the_strides(axes in vec_of((0..6_usize, prop_oneof![0..3_usize, 0..30_usize]), 0..5)) {
        let (shape, strides): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        check_strided(&shape, &strides);
    }

    #[test]
    fn shift_image_moves_every_pixel(shape in [0..3_usize, 0..6_usize, 0..20_usize], down in -7..8_isize, right in -21..22_isize) {
        let image = numbered(1..1 + shape.iter().product::<usize>(), |i| i as u8);
        for edge in [Edge::Repeat, Edge::Fill(0)] {
            let mut out = numbered(0..image.len(), |_| 255);
            layout::shift_image(&mut out, &image, shape, [down, right], edge).unwrap();
            for (&found, index) in out.iter().zip(indices(&shape)) {
                let wanted = [index[1] as isize - down, index[2] as isize - right];
                let nearest = [wanted[0].clamp(0, shape[1] as isize - 1), wanted[1].clamp(0, shape[2] as isize - 1)];
                let pixel = image[flat(&[index[0], nearest[0] as usize, nearest[1] as usize], &shape)];
                assert_eq!(found, if edge == Edge::Repeat || wanted == nearest { pixel } else { 0 });
            }
        }
    }
}

fn check_strided(shape: &[usize], strides: &[usize]) {
    check_strided_as(shape, strides, |i| i as u32);
    check_strided_as(shape, strides, |i| i as f64);
    check_strided_as(shape, strides, |i| (i as u8, i as u16));
}

fn check_strided_as<E: Copy + PartialEq + Debug>(
    shape: &[usize],
    strides: &[usize],
    make: fn(usize) -> E,
) {
    let offset = |index: Vec<usize>| index.iter().zip(strides).map(|(i, stride)| i * stride).sum();
    let offsets: Vec<usize> = indices(shape).into_iter().map(offset).collect();
    let source = numbered(0..offsets.iter().max().map_or(0, |last| last + 1), make);
    let expected: Vec<E> = offsets.into_iter().map(make).collect();
    on_every_backend(|| {
        let mut out = numbered(60_000..60_000 + expected.len(), make);
        layout::copy_strided(&mut out, &source, shape, strides).unwrap();
        assert_eq!(&*out, expected);
        if let [_, short @ ..] = &*source {
            let refusal = layout::copy_strided(&mut out, short, shape, strides);
            assert!(matches!(refusal, Err(Error::TooSmall { argument: "source", .. })));
        }
    });
}

#[test]
fn copy_strided_handles_slices_and_transposes() {
    check_strided(&[2, 3, 4], &[12, 4, 1]);
    check_strided(&[2, 3, 4], &[50, 4, 1]);
    check_strided(&[9, 6], &[1, 0]);
    check_strided(&[9, 6], &[1, 2]);
    check_strided(&[2, 9], &[1, 3]);
    check_strided(&[2, 1, 4], &[4, usize::MAX, 1]);
    for (rows, columns) in
        [(8, 8), (19, 33), (70, 9), (3, 100), (129, 4), (40, 3), (33, 17), (2, 16), (3, 9), (5, 2)]
    {
        check_strided(&[2, rows, columns], &[rows * columns, 1, rows]);
    }
}

#[test]
fn shifts_take_extreme_distances() {
    for right in [-1, 1] {
        let (out, row) = (&mut [(); usize::MAX], &[(); usize::MAX]);
        assert_eq!(layout::copy_row(out, row, right, Edge::Repeat), Ok(()));
    }
    let mut out = [0_u8; 3];
    layout::copy_row(&mut out, &[1, 2, 3], -1, Edge::Repeat).unwrap();
    assert_eq!(out, [2, 3, 3]);
    layout::shift_image(&mut out, &[1, 2, 3], [1, 3, 1], [isize::MIN, isize::MAX], Edge::Repeat)
        .unwrap();
    assert_eq!(out, [3, 3, 3]);
    layout::shift_image(&mut out, &[1, 2, 3], [1, 1, 3], [isize::MAX, isize::MIN], Edge::Repeat)
        .unwrap();
    assert_eq!(out, [3, 3, 3]);
}

#[test]
fn bad_shapes_are_refused() {
    let (two, three, huge) = (&[1.0_f32; 2][..], &[1.0_f32; 3][..], usize::MAX / 2 + 1);
    assert_refused::<f32, _>("inputs", 0, |out| layout::stack(out, &[], &[2], 0));
    assert_refused("inputs", 4, |out| layout::stack(out, &[two, three], &[2], 0));
    assert_refused("axis", 4, |out| layout::stack(out, &[two, two], &[2], 2));
    assert_refused("out", 5, |out| layout::stack(out, &[two, two], &[2], 1));
    assert_refused("shape", 4, |out| layout::stack(out, &[two, two], &[huge + 1, 2], 0));
    assert_refused("shape", 4, |out| layout::stack(out, &[two, two], &[huge], 0));
    assert_eq!(layout::stack::<u8>(&mut [], &[&[]], &[huge, huge, 0], 2), Ok(()));
    assert_refused("stacked", 2, |out| layout::unstack_add(&mut [out], three, &[2], 0));
    assert_refused("outputs", 2, |out| layout::unstack(&mut [out], three, &[3], 0));

    assert_refused::<f32, _>("inputs", 0, |out| layout::concat(out, &[], &[0], 0));
    assert_refused("shape", 2, |out| layout::concat(out, &[two], &[], 0));
    assert_refused("axis", 2, |out| layout::concat(out, &[two], &[2], 1));
    assert_refused("inputs", 6, |out| layout::concat(out, &[three, three], &[2, 3], 1));
    assert_refused("inputs", 6, |out| layout::concat(out, &[two, two], &[2, 3], 1));
    assert_refused("out", 3, |out| layout::concat(out, &[two, two], &[2, 2], 1));

    assert_refused("strides", 2, |out| layout::copy_strided(out, two, &[2], &[]));
    assert_refused("strides", 3, |out| layout::copy_strided(out, two, &[3], &[huge]));
    assert_refused("out", 3, |out| layout::copy_strided(out, two, &[2], &[1]));
    assert_refused("out", 3, |out| layout::copy_row(out, two, 0, Edge::Repeat));
    assert_refused("image", 3, |out| {
        layout::shift_image(out, three, [1, 2, 2], [0, 0], Edge::Repeat)
    });
    assert_refused("out", 2, |out| {
        layout::shift_image(out, three, [1, 1, 3], [0, 0], Edge::Repeat)
    });
}
