//! Integer policies, which must give the same bits on every target.

use policy_kernels::formats::{IntegerFile, PolicyFile};
use policy_kernels::include_policy;
use rand_core::Rng;

use super::{Arena, Draws, Number, Verdict, expect, take};

/// Each file, with the host's digest of its actions and states. The first has every kind of layer.
const FILES: [(&[u8], u32); 3] = [
    (include_policy!("../../fixtures/policy_v2.safetensors"), 0xa55c_b832),
    (include_policy!("../../../examples/firmware/policies/gru.safetensors"), 0x0bc4_3ba3),
    (include_policy!("../../../examples/firmware/policies/relu_16_bits.safetensors"), 0x0514_14c4),
];

pub(super) fn same_bits<T: Number>(arena: Arena<'_>) -> Verdict {
    for (bytes, expected) in FILES {
        let mut arena = &mut *arena;
        let file = PolicyFile::<T>::open(bytes)?;
        let policy = *IntegerFile::open(bytes)?.policy();
        let real_scratch = take::<T>(&mut arena, file.self_test_len())?;
        file.self_test(real_scratch)?;

        let lens = [policy.observation_len(), policy.action_len(), policy.state_len()];
        let (seen, action) = (take(&mut arena, lens[0])?, take(&mut arena, lens[1])?);
        let (real_seen, real_action) =
            (take(&mut arena, lens[0])?, take::<T>(&mut arena, lens[1])?);
        let (state, real_state) = (take(&mut arena, lens[2])?, take(&mut arena, lens[2])?);
        let scratch = take(&mut arena, policy.scratch_len())?;
        state.fill(0);
        real_state.fill(T::zero());

        let (mut draws, mut digest) = (Draws(1), 0_u32);
        for step in 0..64 {
            // From the whole range of `i32` down to a small part of the calibrated one, and exact in `f32`.
            seen.fill_with(|| (draws.next_u32() as i32) >> (8 + step % 10) << (step / 8 % 2 * 8));
            for (real, &fixed) in real_seen.iter_mut().zip(&*seen) {
                *real = T::from_f64(f64::from(fixed) / 65_536.0);
            }
            policy.act_with_state(action, seen, state, scratch)?;
            file.policy().act_with_state(real_action, real_seen, real_state, real_scratch)?;
            let mut pairs = real_action.iter().zip(&*action);
            expect(pairs.all(|(&real, &fixed)| real.into() * 65_536.0 == f64::from(fixed)))?;
            for value in action.iter().copied().chain(state.iter().map(|&value| value.into())) {
                digest = (digest ^ value as u32).wrapping_mul(0x0100_0193);
            }
        }
        expect(digest == expected)?;
    }
    Ok(())
}
