//! Merging weights, and clipping a gradient.

use core::mem::MaybeUninit;

use policy_kernels::{nn, weights};

use super::lists::Inputs;
use crate::pointers::{input, offer, output, span};
use crate::status::{attempt, pk_error, pk_status};

/// `target += tau·(source − target)`, for `tau` from 0 to 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_polyak(
    target: *mut f32,
    source: *const f32,
    len: usize,
    tau: f32,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let source = input("source", source, len)?;
        weights::polyak(output("target", target, len, &[span(source)])?, source, tau)
    })
}

/// As `pk_polyak`, with a rate that may also be above 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_reptile(
    target: *mut f32,
    source: *const f32,
    len: usize,
    rate: f32,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let source = input("source", source, len)?;
        weights::reptile(output("target", target, len, &[span(source)])?, source, rate)
    })
}

/// The mean of `count` vectors of `len` values. `weights` has one for each, or is NULL for equal ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_average(
    out: *mut f32,
    vectors: *const *const f32,
    weights: *const f32,
    count: usize,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let vectors = Inputs::new("vectors", vectors, count, |_| len)?;
        if weights.is_null() {
            return weights::average(vectors.output::<f32>(out, len, &[])?, vectors.all());
        }
        let weights = input("weights", weights, count)?;
        weights::weighted_average(vectors.output(out, len, weights)?, vectors.all(), weights)
    })
}

/// Scales `gradient` down to a Euclidean norm of `max_norm`. `norm` receives the one that it had, or is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_clip_gradient_norm(
    gradient: *mut f32,
    norm: Option<&mut MaybeUninit<f32>>,
    len: usize,
    max_norm: f32,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let gradient = output("gradient", gradient, len, &[])?;
        nn::clip_gradient_norm(gradient, max_norm).map(|found| offer(norm, found))
    })
}
