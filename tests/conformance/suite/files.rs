//! Files that were written on another machine.

use policy_kernels::formats::PolicyFile;
use policy_kernels::learn::Algorithm;
use policy_kernels::learn::sb3::{Normalization, StateDict};
use policy_kernels::linalg::Activation;
use policy_kernels::safetensors::{Document, File};

use super::answers::DQN;
use super::learners::new_dqn;
use super::{Arena, Draws, Number, Verdict, expect, expect_within, take};

/// A format-1 checkpoint of the recorded DQN, in `f32`, after two of its four updates.
const CHECKPOINT: &[u8] = include_bytes!("../../fixtures/checkpoint_v1.safetensors");
/// That checkpoint in format 2.
const CURRENT_CHECKPOINT: &[u8] = include_bytes!("../../fixtures/checkpoint_v2.safetensors");

/// The first case for TD3 in `fixtures/policies.json`.
const OBSERVATION: [f64; 3] = [0.13, -0.13, 0.64];
const ACTION: [f64; 2] = [0.3518884, 0.3240612];

pub(super) fn sb3_policy<T: Number>(mut arena: Arena<'_>) -> Verdict {
    let file = File::parse(include_bytes!("../../fixtures/td3.safetensors"))?;
    let saved = StateDict::new(file, Algorithm::Td3, Activation::Relu, Normalization::None)?;
    let [low, high] = [[-2.0, 0.0], [2.0, 0.5]].map(|bounds| bounds.map(T::from_f64));
    let policy = saved.policy(
        take(&mut arena, saved.actor().parameter_len())?,
        policy_kernels::learn::Bounds::new(&low, &high)?,
    )?;
    let mut action = [T::zero(); 2];
    policy.act(
        &mut action,
        &OBSERVATION.map(T::from_f64),
        take(&mut arena, saved.actor().acting_len())?,
    )?;
    expect_within(&action, &ACTION, 1e-5)
}

/// The file has every kind of layer, and the actions that the host computed. Its numbers are `f32`.
pub(super) fn policy_file<T: Number>(mut arena: Arena<'_>) -> Verdict {
    let opened = PolicyFile::<T>::open(policy_kernels::include_policy!(
        "../../fixtures/policy_v1.safetensors"
    ));
    if size_of::<T>() == 8 {
        return expect(opened.is_err());
    }
    let file = opened?;
    Ok(file.self_test(take(&mut arena, file.self_test_len())?)?)
}

pub(super) fn checkpoint<T: Number>(mut arena: Arena<'_>) -> Verdict {
    let (mut dqn, mut replay, mut draws) =
        (new_dqn::<T>(&mut arena)?, DQN.replay(&mut arena)?, Draws(1));
    dqn.model_mut().restore(CHECKPOINT)?;
    let mut rest = CURRENT_CHECKPOINT;
    let rewritten = dqn
        .model()
        .checkpoint()
        .write(|piece| (rest.split_off(..piece.len()) == Some(piece)).then_some(()).ok_or(()));
    expect(size_of::<T>() == 8 || (rewritten.is_ok() && rest.is_empty()))?;
    dqn.model_mut().restore(CURRENT_CHECKPOINT)?;

    // The first two updates drew 18 indices.
    (0..18).for_each(|_| _ = rand_core::Rng::next_u64(&mut draws));
    (0..2).try_for_each(|_| dqn.update(&mut replay, &mut draws).map(drop))?;
    expect(dqn.model().updates() == 4)?;
    DQN.expect_end(dqn.model(), 1e-5)
}
