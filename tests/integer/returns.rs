//! Trained policies, quantised with the defaults, lose at most 2% of their return.

use policy_kernels::envs::{CartPole, Pendulum};
use policy_kernels::formats::PolicyFile;
use policy_kernels::policy::{Policy, Quantization};

use crate::support::{Random, rng};
use crate::{memory, quantize, read};

/// Plays an episode with the given way to act, and gives its return.
type Play = fn(&mut dyn FnMut(&[f32]) -> f32, &mut Random) -> f32;

/// The mean return, and all that the policy saw.
fn score(policy: &Policy<'_, f32>, play: Play, episodes: u32, seed: u64) -> (f32, Vec<f32>) {
    let (mut seen, scratch, mut rng) = (Vec::new(), memory(policy.scratch_len()), rng(seed));
    let mut act = |observation: &[f32]| {
        let mut action = [0.0];
        policy.act(&mut action, observation, scratch).unwrap();
        seen.extend_from_slice(observation);
        action[0]
    };
    let total: f32 = (0..episodes).map(|_| play(&mut act, &mut rng)).sum();
    (total / episodes as f32, seen)
}

fn assert_keeps_return(path: &str, play: Play, trained_return: f32) {
    let policy = *PolicyFile::<f32>::open(read(path)).unwrap().policy();
    for seed in 0..5 {
        let (_, seen) = score(&policy, play, 8, seed);
        let (small, accuracy) = quantize(&policy, &seen, Quantization::default()).unwrap();
        let [before, after] = [policy, small].map(|policy| score(&policy, play, 30, 100 + seed).0);
        println!("{path}, seed {seed}: {before} to {after}; {accuracy:?}");
        assert!(before > trained_return && after >= before - 0.02 * before.abs());
    }
}

#[test]
fn pendulum() {
    let play: Play = |act, rng| {
        let mut pendulum = Pendulum::default();
        pendulum.reset(rng);
        let step = |_| pendulum.step(act(&pendulum.observation())).unwrap().reward;
        (0..Pendulum::<f32>::STEPS).map(step).sum()
    };
    assert_keeps_return("examples/models/pendulum_policy.safetensors", play, -200.0);
}

/// The policies are those that the `cartpole` example trains with seed 0.
#[test]
fn cart_pole() {
    let play: Play = |act, rng| {
        let mut cart = CartPole::default();
        cart.reset(rng);
        while !cart.step(act(&cart.state) as usize).unwrap().is_last() {}
        cart.steps as f32
    };
    assert_keeps_return("tests/fixtures/cart_pole_dqn.safetensors", play, 475.0);
    assert_keeps_return("tests/fixtures/cart_pole_ppo.safetensors", play, 475.0);
}
