//! Other libraries' matrix products. Plain loops add the bias and ReLU that our layers fuse.

use std::any::Any;

use crate::data::{Number, uniform};
use crate::harness::Rival;

/// `[rows, depth] · [depth, columns]`, row-major, where either side may be stored transposed.
#[derive(Clone, Copy)]
pub struct Product {
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
    pub transposed: [bool; 2],
    pub then: Then,
}

/// The rest of a layer's work.
#[derive(Clone, Copy)]
pub enum Then {
    BiasAndRelu,
    BiasGradient,
    ReluGradient,
}

impl Product {
    fn finish<T: Number>(&self, out: &mut [T], a: &[T], extra: &mut [T]) {
        match self.then {
            Then::BiasAndRelu => {
                for row in out.chunks_exact_mut(self.columns) {
                    row.iter_mut()
                        .zip(&*extra)
                        .for_each(|(sum, &bias)| *sum = (*sum + bias).max(T::zero()));
                }
            }
            Then::BiasGradient => {
                extra[..self.rows].fill(T::zero());
                a.chunks_exact(self.rows).for_each(|row| {
                    extra.iter_mut().zip(row).for_each(|(sum, &delta)| *sum += delta)
                });
            }
            Then::ReluGradient => out
                .iter_mut()
                .zip(extra)
                .for_each(|(grad, y)| *grad = if *y > T::zero() { *grad } else { T::zero() }),
        }
    }
}

type Multiply<T> = Box<dyn FnMut(&mut [T], &[T], &[T])>;

pub fn of<'a, T: Number>(products: &[Product]) -> Vec<Rival<'a>> {
    vec![
        rival::<T>("nano-gemm", products, nano_gemm),
        #[cfg(feature = "system-peers")]
        rival::<T>("OpenBLAS", products, openblas::multiply),
    ]
}

fn rival<'a, T: Number>(
    name: &'static str,
    products: &[Product],
    prepare: fn(Product) -> Multiply<T>,
) -> Rival<'a> {
    let with_operands = |&product: &Product| {
        let Product { rows, depth, columns, .. } = product;
        (
            product,
            prepare(product),
            [rows * columns, rows * depth, depth * columns, rows * columns]
                .map(|len| uniform(len, -1.0, 1.0, 9)),
        )
    };
    let mut steps: Vec<_> = products.iter().map(with_operands).collect();
    Rival::peer(name, move || {
        for (product, multiply, [out, a, b, extra]) in &mut steps {
            multiply(out, a, b);
            product.finish(out, a, extra);
        }
    })
}

/// nano-gemm is column-major, so it computes the transposed product. It is fastest with `b` not
/// transposed, and is given that layout for free.
fn nano_gemm<T: Number>(product: Product) -> Multiply<T> {
    let Product { rows, depth, columns, transposed, .. } = product;
    let plans: [Box<dyn Any>; 2] = [
        Box::new(nano_gemm::Plan::new_colmajor_lhs_and_dst_f32(columns, rows, depth)),
        Box::new(nano_gemm::Plan::new_colmajor_lhs_and_dst_f64(columns, rows, depth)),
    ];
    let plan = plans
        .into_iter()
        .find_map(|plan| plan.downcast::<nano_gemm::Plan<T>>().ok())
        .expect("T is f32 or f64");
    let (across, down) = if transposed[0] { (rows as isize, 1) } else { (1, depth as isize) };
    let width = columns as isize;
    // SAFETY: `rival` sizes the three slices for this product.
    Box::new(move |out, a, b| unsafe {
        let (out, a, b) = (out.as_mut_ptr(), a.as_ptr(), b.as_ptr());
        plan.execute_unchecked(
            columns,
            rows,
            depth,
            out,
            1,
            width,
            b,
            1,
            width,
            a,
            across,
            down,
            T::zero(),
            T::one(),
            false,
            false,
        );
    })
}

#[cfg(feature = "system-peers")]
mod openblas {
    use super::{Multiply, Number, Product};

    type Gemm<T> = unsafe extern "C" fn(
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        T,
        *const T,
        i32,
        *const T,
        i32,
        T,
        *mut T,
        i32,
    );
    type Gemv<T> =
        unsafe extern "C" fn(i32, i32, i32, i32, T, *const T, i32, *const T, i32, T, *mut T, i32);

    #[link(name = "openblas")]
    unsafe extern "C" {
        fn cblas_sgemm();
        fn cblas_dgemm();
        fn cblas_sgemv();
        fn cblas_dgemv();
        safe fn openblas_set_num_threads(count: i32);
    }

    pub fn multiply<T: Number>(product: Product) -> Multiply<T> {
        const ROW_MAJOR: i32 = 101;
        openblas_set_num_threads(1);
        let symbols: [unsafe extern "C" fn(); 2] = if size_of::<T>() == 4 {
            [cblas_sgemm, cblas_sgemv]
        } else {
            [cblas_dgemm, cblas_dgemv]
        };
        // SAFETY: these are the signatures in cblas.h, for this precision.
        let (gemm, gemv): (Gemm<T>, Gemv<T>) =
            unsafe { std::mem::transmute_copy::<_, (Gemm<T>, Gemv<T>)>(&(symbols[0], symbols[1])) };
        let [m, k, n] = [product.rows, product.depth, product.columns].map(|size| size as i32);
        let flag = |transposed: bool| 111 + i32::from(transposed);
        let ([ta, tb], one, zero) = (product.transposed, T::one(), T::zero());
        let (lda, (b_rows, ldb)) = (if ta { m } else { k }, if tb { (n, k) } else { (k, n) });
        // SAFETY: `rival` sizes the three slices for this product.
        Box::new(move |out, a, b| unsafe {
            let (out, a, b) = (out.as_mut_ptr(), a.as_ptr(), b.as_ptr());
            if m == 1 {
                gemv(ROW_MAJOR, flag(!tb), b_rows, ldb, one, b, ldb, a, 1, zero, out, 1);
            } else {
                gemm(ROW_MAJOR, flag(ta), flag(tb), m, n, k, one, a, lda, b, ldb, zero, out, n);
            }
        })
    }
}
