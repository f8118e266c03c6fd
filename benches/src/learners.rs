//! Whole steps of each learner: act, store, update. The limit is a budget of arithmetic at peak.

use std::any::type_name;

use policy_kernels::Error;
use policy_kernels::learn::{Bounds, Sac, SacConfig, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Hidden;
use policy_kernels::replay::{Action, Experience, Replay, Transition};

use crate::data::{Number, rng, uniform};
use crate::harness::Bench;
use crate::limits;

const CAPACITY: usize = 10_000;

pub fn run<T: Number>(bench: &mut Bench) {
    let relu = |widths| Hidden::new(widths, Activation::Relu);
    for shape in [Shape::new(3, 1, relu(&[64, 64]), 100)] {
        sac::<T>(bench, shape).expect("the shape is valid");
    }
}

fn sac<T: Number>(bench: &mut Bench, shape: Shape<'_>) -> Result<(), Error> {
    let (low, high) = (vec![-T::one(); shape.actions], vec![T::one(); shape.actions]);
    let (mut rng, mut action) = (rng(0), low.clone());
    let mut memory = vec![T::zero(); Sac::<T>::memory_len(&shape)];
    let mut sac =
        Sac::new(&mut memory, shape, Bounds::new(&low, &high)?, SacConfig::default(), &mut rng)?;
    let mut memory = vec![T::zero(); Replay::<T>::memory_len(shape.replay(CAPACITY))];
    let mut replay = Replay::new(&mut memory, shape.replay(CAPACITY))?;
    let seen = uniform::<T>(shape.observations, -1.0, 1.0, 0);
    let step = || {
        sac.explore(&mut action, &seen, &mut rng)?;
        replay.push(Transition {
            observation: &seen,
            action: Action::Continuous(&action),
            reward: seen[0],
            next_observation: &seen,
            terminated: false,
            truncated: false,
        })?;
        sac.update(&mut replay, &mut rng)
    };
    bench.row(&format!("sac {}", type_name::<T>()), step, || {
        vec![limits::arithmetic::<T>("18 MFLOP", 18e6)]
    });
    Ok(())
}
