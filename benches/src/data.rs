//! Inputs for the benchmarks.

use std::any::{Any, type_name};
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

use policy_kernels::{Real, random};
use rand_core::SeedableRng;
pub use rand_xoshiro::Xoshiro128PlusPlus as Random;

pub trait Number: Real + num_traits::Float + Any {
    fn from_f64(value: f64) -> Self {
        num_traits::cast(value).expect("floats convert to each other")
    }
}
impl Number for f32 {}
impl Number for f64 {}

pub fn rng(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

/// Values that start on a cache line, or one value past it.
pub struct Buffer<T> {
    values: Vec<T>,
    start: usize,
}

impl<T: Copy> Buffer<T> {
    pub fn new(from: &[T], aligned: bool) -> Self {
        let mut values = Vec::<T>::with_capacity(from.len() + 65);
        let start = values.as_ptr().align_offset(64) + usize::from(!aligned);
        values.resize(start, from[0]);
        values.extend_from_slice(from);
        Self { values, start }
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values[self.start..]
    }
}

impl<T> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.start..]
    }
}

/// Uniform values, in an ordinary `Vec`.
pub fn uniform<T: Number>(len: usize, low: f64, high: f64, seed: u64) -> Vec<T> {
    let mut rng = rng(seed);
    (0..len).map(|_| random::uniform(T::from_f64(low), T::from_f64(high), &mut rng)).collect()
}

/// The arguments of slice kernels, at one length and alignment.
pub struct Inputs<T> {
    pub len: usize,
    aligned: bool,
    /// From −5 to 5.
    pub signed: [Buffer<T>; 4],
    /// From 0.01 to 1.
    pub positive: Buffer<T>,
    /// One in fifty is set.
    pub flags: Vec<bool>,
}

impl<T: Number> Inputs<T> {
    pub fn new(len: usize, aligned: bool) -> Self {
        Self {
            len,
            aligned,
            signed: [0, 1, 2, 3].map(|seed| Buffer::new(&uniform(len, -5.0, 5.0, seed), aligned)),
            positive: Buffer::new(&uniform(len, 0.01, 1.0, 4), aligned),
            flags: uniform::<f32>(len, 0.0, 50.0, 5).iter().map(|&draw| draw < 1.0).collect(),
        }
    }

    pub fn name(&self, kernel: &str) -> String {
        let alignment = if self.aligned { "aligned" } else { "offset" };
        format!("{kernel} {} n={} {alignment}", type_name::<T>(), self.len)
    }

    /// A buffer to write to, which starts as a copy of `positive`.
    pub fn output(&self) -> Buffer<T> {
        Buffer::new(&self.positive, self.aligned)
    }

    pub fn uninitialized(&self) -> Buffer<MaybeUninit<T>> {
        Buffer::new(&vec![MaybeUninit::uninit(); self.len], self.aligned)
    }

    /// These inputs, if they are of the type that a peer takes.
    pub fn of_type<U: Number>(&self) -> Option<&Inputs<U>> {
        (self as &dyn Any).downcast_ref()
    }
}
