//! The rows of integer policies, which `cost` and `cost_no_fpu` share.
//!
//! `tests/integer/files.rs` quantised the policies, on observations within ±2. The products skip
//! nothing, so only the branches that saturate depend on the data.

use core::hint::black_box;

use policy_kernels::formats::{IntegerFile, PolicyFile};
use policy_kernels::{Error, include_policy};

use crate::measure;

const RELU: &[u8] = include_policy!("../policies/relu.safetensors");

/// Measures each policy through the entry that takes integers, and the first through that for `f32`.
pub fn rows() -> Result<(), Error> {
    let usual: [i32; 22] =
        core::array::from_fn(|index| ((index as i32 + 1).pow(2).wrapping_mul(0x1e37_79b9)) >> 14);
    let extreme = usual.map(|value| value.saturating_mul(1 << 16));
    for (name, bytes) in [
        ("integer_13_64_64_4", RELU),
        ("integer_13_64_64_4_16_bits", include_policy!("../policies/relu_16_bits.safetensors")),
        ("integer_13_64_64_4_tanh", include_policy!("../policies/tanh.safetensors")),
        ("integer_gru_22_16_16_4", include_policy!("../policies/gru.safetensors")),
    ] {
        let file = IntegerFile::open(black_box(bytes)).expect("the file is sound");
        let (policy, mut state, mut scratch) = (file.policy(), [0; 16], [0; 160]);
        file.self_test(&mut scratch).expect("it acts as it did on the host");
        let state = &mut state[..policy.state_len()];
        for (case, observation) in [("", &usual), ("_saturated", &extreme)] {
            let observation = &observation[..policy.observation_len()];
            let mut step = || policy.act_with_state(&mut [0; 4], observation, state, &mut scratch);
            // The first step fills the recurrent state.
            step()?;
            measure(format_args!("{name}{case}"), step)?;
        }
    }

    let file = PolicyFile::<f32>::open(black_box(RELU)).expect("the file is sound");
    let (observation, mut scratch) = (usual.map(|value| value as f32 / 65_536.0), [0.0; 160]);
    measure("integer_13_64_64_4_from_f32", || {
        file.policy().act(&mut [0.0; 4], &observation[..13], &mut scratch)
    })
}
