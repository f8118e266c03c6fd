//! Networks, losses, optimizers and action distributions, over memory that the caller owns.
//!
//! ```
//! use policy_kernels::linalg::Activation;
//! use policy_kernels::nn::{self, Adam, AdamConfig, Hidden, Mlp};
//! # use rand_core::SeedableRng;
//! # let mut rng = rand_xoshiro::Xoshiro128PlusPlus::seed_from_u64(0);
//!
//! const NET: Mlp = Mlp::new(1, Hidden::new(&[16], Activation::Tanh), 1);
//! const LEN: usize = NET.parameter_len();
//! let (x, y) = ([-1.0_f32, 0.0, 1.0], [1.0, 0.0, 1.0]);
//!
//! let (mut parameters, mut gradient, mut moments) = ([0.0; LEN], [0.0; LEN], [0.0; 2 * LEN]);
//! let (mut activations, mut scratch) = ([0.0; NET.activation_len(3)], [0.0; NET.scratch_len(3)]);
//! NET.initialize(&mut parameters, &mut rng)?;
//! let mut adam = Adam::new(&mut moments, LEN, AdamConfig::new(0.02))?;
//!
//! let mut loss = 1.0;
//! for _ in 0..300 {
//!     let pass = NET.forward(&mut activations, &parameters, &x)?;
//!     let mut output_grad = [0.0; 3];
//!     loss = nn::mse(&mut output_grad, pass.output(), &y)?;
//!     pass.backward(&mut gradient, &output_grad, &mut scratch)?;
//!     adam.step(&mut parameters, &gradient)?;
//! }
//! assert!(loss < 1e-3);
//! # Ok::<(), policy_kernels::Error>(())
//! ```

mod adam;
mod categorical;
mod clip;
mod gaussian;
#[cfg(feature = "safetensors")]
pub(crate) mod keys;
mod loss;
mod mlp;
#[cfg(feature = "safetensors")]
pub(crate) mod naming;
#[cfg(feature = "safetensors")]
pub(crate) mod notes;
mod pass;
#[cfg(feature = "safetensors")]
mod sequential;
mod sgd;

pub use adam::{Adam, AdamConfig, WeightDecay};
pub use categorical::Categorical;
pub use clip::clip_gradient_norm;
pub use gaussian::{Gaussian, SquashedGaussian};
pub(crate) use loss::{Penalty, penalize};
pub use loss::{huber, mse};
pub use mlp::{Hidden, Mlp};
#[cfg(feature = "safetensors")]
pub use naming::MAX_LAYERS;
pub use pass::Pass;
#[cfg(feature = "safetensors")]
pub use sequential::Sequential;
pub use sgd::{Sgd, SgdConfig};

use crate::real::Float;
use crate::simd::Lanes;

/// An optimizer's averages decay towards 0 on dead units, and would stay among the subnormals, which
/// many CPUs handle very slowly.
#[inline(always)]
fn flush_subnormal<V: Lanes>(x: V) -> V {
    V::select(x.abs().lt(V::splat(Float::MIN_POSITIVE)), V::zero(), x)
}
