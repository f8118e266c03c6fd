//! Cost matrices between two sets of points, each a row of `width` values.
//!
//! `out` has a row for each point of `x`, and a column for each point of `y`.

use crate::error::{check_at_least, check_len, count_rows, volume};
use crate::memory::{DebugUnwrap, Rows};
use crate::simd::{self, Finish, Form, Kernel, Matrix, Scalar, Vector, formula, sum_on};
use crate::{Error, Real};

/// `1 − cos θ`, from 0 to 2. A point at the origin is at distance 1 from every other.
///
/// Every value must be [moderate](crate::Domain::Moderate).
pub fn cosine<T: Real>(out: &mut [T], x: &[T], y: &[T], width: usize) -> Result<(), Error> {
    const GROUP: usize = 32;
    let (rows, columns) = check(out, x, y, width)?;
    simd::check_moderate("x", x)?;
    simd::check_moderate("y", y)?;
    simd::multiply(
        out,
        Form::ABt,
        Matrix::new("x", x, rows, width)?,
        Matrix::new("y", y, columns, width)?,
        Finish::Plain,
    )?;

    let inverse_norm =
        |point: &[T]| T::ONE / simd::sqrt(simd::sum_of_squares(point).at_least(T::MIN_POSITIVE));
    for (group, points) in y.rows(GROUP.saturating_mul(width)).enumerate() {
        let mut scales = [T::ZERO; GROUP];
        let group = group * GROUP..columns.min((group + 1) * GROUP);
        let scales = scales.get_mut(..group.len()).debug_unwrap();
        scales
            .iter_mut()
            .zip(points.rows(width))
            .for_each(|(scale, point)| *scale = inverse_norm(point));
        for row in out.rows_mut(columns) {
            let dots = row.get_mut(group.clone()).debug_unwrap();
            simd::sweep([dots], (&*scales,), formula!(|[dot], scale| [dot * scale]));
        }
    }
    for (row, point) in out.rows_mut(columns).zip(x.rows(width)) {
        let distance = formula!(|[dot], scale| [dot
            .mul_add(-scale, V::one())
            .at_least(V::zero())
            .at_most(V::constant(2.0))]);
        simd::sweep([row], (inverse_norm(point),), distance);
    }
    Ok(())
}

/// `‖x − y‖²`. It sums the squared differences, so close points lose nothing to cancellation.
pub fn squared_distance<T: Real>(
    out: &mut [T],
    x: &[T],
    y: &[T],
    width: usize,
) -> Result<(), Error> {
    check(out, x, y, width)?;
    simd::run(SquaredDistance { out, x, y, width });
    Ok(())
}

fn check<T>(out: &[T], x: &[T], y: &[T], width: usize) -> Result<(usize, usize), Error> {
    check_at_least("width", width, 1)?;
    let (rows, columns) = (count_rows("x", x, width)?, count_rows("y", y, width)?);
    check_len("out", out, volume("out", &[rows, columns])?)?;
    Ok((rows, columns))
}

struct SquaredDistance<'a, T> {
    out: &'a mut [T],
    x: &'a [T],
    y: &'a [T],
    width: usize,
}

impl<T: Real> Kernel<T> for SquaredDistance<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector<Scalar = T>>(self) {
        debug_assert_eq!(self.out.len(), self.x.len() / self.width * (self.y.len() / self.width));
        let (mut cells, width) = (self.out.iter_mut(), self.width);
        let add = formula!(|[sum], x, y| [(x - y).mul_add(x - y, sum)]);
        for x in self.x.rows(width) {
            for (y, cell) in self.y.rows(width).zip(&mut cells) {
                *cell = if width < V::WIDTH {
                    sum_on::<Scalar<T>, 2>((x, y), add)
                } else {
                    sum_on::<V, 2>((x, y), add)
                };
            }
        }
    }
}
