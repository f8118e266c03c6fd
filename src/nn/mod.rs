//! Networks, losses, optimizers and action distributions. `overview.md` introduces them.

mod adam;
mod backward;
mod categorical;
mod clip;
mod gaussian;
mod hidden;
mod layers;
mod loss;
mod mlp;
mod network;
mod pass;
mod sgd;
mod step;
mod totals;

pub use adam::{Adam, AdamConfig, WeightDecay};
pub use categorical::Categorical;
pub use clip::clip_gradient_norm;
pub use gaussian::{Gaussian, SquashedGaussian};
pub use hidden::Hidden;
pub use layers::Layer;
pub(crate) use loss::{Penalty, penalize};
pub use loss::{huber, mse};
pub use mlp::Mlp;
pub use network::Network;
pub use pass::Pass;
pub(crate) use pass::Plan;
pub use sgd::{Sgd, SgdConfig};
pub(crate) use totals::Acting;

use crate::real::Float;
use crate::simd::Lanes;

/// An optimizer's averages decay towards 0 on dead units, and would stay among the subnormals, which
/// many CPUs handle very slowly. A microcontroller's FPU takes them in its stride.
#[inline(always)]
pub(crate) fn flush_subnormal<V: Lanes>(x: V) -> V {
    if V::ON_FPU_CHIP {
        return x;
    }
    V::select(x.abs().lt(V::splat(Float::MIN_POSITIVE)), V::zero(), x)
}
