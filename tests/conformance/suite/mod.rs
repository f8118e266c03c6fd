//! Known answers for every kernel, solver and learner, with neither `std` nor an allocator.

#[rustfmt::skip]
#[path = "../../fixtures/answers.rs"]
#[allow(clippy::approx_constant, reason = "recorded numbers")]
mod answers;
mod elementwise;
mod exact;
#[cfg(feature = "safetensors")]
mod files;
#[cfg(feature = "safetensors")]
mod handles;
#[cfg(all(feature = "safetensors", feature = "integer"))]
mod integer;
mod kernels;
mod learners;
mod products;
#[cfg(feature = "safetensors")]
mod stream;
mod transport;

use core::fmt::{self, Write};
use core::panic::Location;

use policy_kernels::Real;
use rand_core::{Infallible, TryRng};

/// Memory for a check to take what it needs from. It is not zeroed.
type Arena<'a> = &'a mut [u64];
type Check = fn(Arena<'_>) -> Verdict;
type Verdict<T = ()> = Result<T, Fault>;

/// Every check that the build has.
pub fn checks<T: Number>() -> impl Iterator<Item = (&'static str, Check)> {
    core_checks::<T>().chain(file_checks::<T>())
}

fn core_checks<T: Number>() -> impl Iterator<Item = (&'static str, Check)> {
    let checks: [(_, Check); _] = [
        ("functions", kernels::functions::<T>),
        ("blends", kernels::blends::<T>),
        ("returns", kernels::returns::<T>),
        ("training", kernels::training::<T>),
        ("special values", exact::special_values::<T>),
        ("every length", exact::every_length::<T>),
        ("subnormals", elementwise::subnormals::<T>),
        ("neighbours", elementwise::neighbours::<T>),
        ("accuracy against libm", elementwise::accuracy),
        ("traces stop", elementwise::traces_stop::<T>),
        ("dense shapes", products::dense_shapes::<T>),
        ("layouts", exact::layouts::<T>),
        ("sinkhorn", transport::sinkhorn::<T>),
        ("fixed-point sinkhorn", transport::fixed_point),
        ("prioritised replay", learners::prioritized_replay::<T>),
        ("sac", learners::sac::<T>),
        ("td3", learners::td3::<T>),
        ("dqn", learners::dqn::<T>),
        ("ppo", learners::ppo::<T>),
    ];
    checks.into_iter()
}

/// The checks of files, if the build has them. On a Cortex-M0 they have an image of their own, which also
/// has room for the handles and the streaming learner.
pub fn file_checks<T: Number>() -> impl Iterator<Item = (&'static str, Check)> {
    let checks: [(_, Check); _] = [
        #[cfg(feature = "safetensors")]
        ("sb3 policy", files::sb3_policy::<T>),
        #[cfg(feature = "safetensors")]
        ("policy file", files::policy_file::<T>),
        #[cfg(feature = "safetensors")]
        ("checkpoint", files::checkpoint::<T>),
        #[cfg(feature = "safetensors")]
        ("handles", handles::bandit::<T>),
        #[cfg(feature = "safetensors")]
        ("stream", stream::steps::<T>),
        #[cfg(all(feature = "safetensors", feature = "integer"))]
        ("integer policies", integer::same_bits::<T>),
    ];
    checks.into_iter()
}

#[derive(Default)]
pub struct Tally {
    pub passed: u32,
    pub failed: u32,
    /// For want of memory.
    pub skipped: u32,
}

/// Runs the checks, and writes a line for each that does not pass.
pub fn run<T: Number>(
    checks: impl Iterator<Item = (&'static str, Check)>,
    arena: Arena<'_>,
    tally: &mut Tally,
    report: &mut impl Write,
) {
    for (name, check) in checks {
        arena.fill(u64::MAX);
        let verdict = check(arena);
        *match &verdict {
            Ok(()) => &mut tally.passed,
            Err(Fault::NeedsMemory) => &mut tally.skipped,
            Err(_) => &mut tally.failed,
        } += 1;
        if let Err(fault) = verdict {
            let _ = writeln!(report, "{name} in {}: {fault}", core::any::type_name::<T>());
        }
    }
}

pub enum Fault {
    NeedsMemory,
    Wrong(&'static Location<'static>),
    Refused(&'static Location<'static>),
}

impl<E: core::error::Error> From<E> for Fault {
    #[track_caller]
    fn from(_: E) -> Self {
        Self::Refused(Location::caller())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeedsMemory => f.write_str("skipped, for want of RAM"),
            Self::Wrong(place) => write!(f, "wrong answer at {place}"),
            Self::Refused(place) => write!(f, "error at {place}"),
        }
    }
}

pub trait Number: Real + bytemuck::Pod + Into<f64> {
    const TOLERANCE: f64;
    fn from_f64(value: f64) -> Self;
}

impl Number for f32 {
    const TOLERANCE: f64 = 1e-6;
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Number for f64 {
    const TOLERANCE: f64 = 1e-14;
    fn from_f64(value: f64) -> Self {
        value
    }
}

fn take<'a, T: bytemuck::Pod>(arena: &mut Arena<'a>, len: usize) -> Verdict<&'a mut [T]> {
    let words =
        arena.split_off_mut(..(len * size_of::<T>()).div_ceil(8)).ok_or(Fault::NeedsMemory)?;
    Ok(&mut bytemuck::cast_slice_mut(words)[..len])
}

fn take_copy<'a, T: Number>(arena: &mut Arena<'a>, values: &[f64]) -> Verdict<&'a mut [T]> {
    let copy = take(arena, values.len())?;
    copy.iter_mut().zip(values).for_each(|(copy, &value)| *copy = T::from_f64(value));
    Ok(copy)
}

#[track_caller]
fn expect(holds: bool) -> Verdict {
    if holds { Ok(()) } else { Err(Fault::Wrong(Location::caller())) }
}

/// Agreement to within `tolerance`, relative to `1 + |expected|`.
#[track_caller]
fn expect_within<T: Number>(found: &[T], expected: &[f64], tolerance: f64) -> Verdict {
    let agrees = |(&found, expected): (&T, &f64)| {
        (found.into() - expected).abs() <= tolerance * (1.0 + expected.abs())
    };
    expect(found.len() == expected.len() && found.iter().zip(expected).all(agrees))
}

#[track_caller]
fn expect_close<T: Number>(found: &[T], expected: &[f64]) -> Verdict {
    expect_within(found, expected, T::TOLERANCE)
}

/// A linear congruential generator, which is short enough to have a twin in `fixtures/updates.py`.
/// Its `f32` draws are its `f64` draws, cut short.
struct Draws(u64);

impl TryRng for Draws {
    type Error = Infallible;

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        Ok(self.0)
    }

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.try_next_u64()? >> 32) as u32)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}
