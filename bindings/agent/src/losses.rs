//! One form for what any learner's update measures.

use policy_kernels::learn::{DqnLosses, PpoLosses, SacLosses, Td3Losses};

/// What one update measured. A learner leaves out what it does not have.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Losses {
    /// The loss of the critics, or of DQN's values.
    pub critic: f32,
    /// The actor's loss, if the actor moved.
    pub actor: Option<f32>,
    /// The policy's entropy, in SAC and PPO.
    pub entropy: Option<f32>,
    /// SAC's α.
    pub temperature: Option<f32>,
    /// PPO's estimate of the KL divergence from the policy that acted.
    pub divergence: Option<f32>,
    /// DQN's gradient norm, before clipping.
    pub gradient_norm: Option<f32>,
}

impl From<SacLosses<f32>> for Losses {
    fn from(SacLosses { critic, actor, entropy, alpha, .. }: SacLosses<f32>) -> Self {
        Self { critic, actor, entropy: Some(entropy), temperature: Some(alpha), ..Self::default() }
    }
}

impl From<Td3Losses<f32>> for Losses {
    fn from(Td3Losses { critic, actor, .. }: Td3Losses<f32>) -> Self {
        Self { critic, actor, ..Self::default() }
    }
}

impl From<DqnLosses<f32>> for Losses {
    fn from(DqnLosses { value, gradient_norm, .. }: DqnLosses<f32>) -> Self {
        Self { critic: value, gradient_norm: Some(gradient_norm), ..Self::default() }
    }
}

impl From<PpoLosses<f32>> for Losses {
    fn from(PpoLosses { policy, value, entropy, divergence, .. }: PpoLosses<f32>) -> Self {
        Self {
            critic: value,
            actor: Some(policy),
            entropy: Some(entropy),
            divergence: Some(divergence),
            ..Self::default()
        }
    }
}
