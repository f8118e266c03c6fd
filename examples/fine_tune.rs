//! Loads a policy that Stable-Baselines3 trained, mends it for a changed pendulum, and exports it.
//! `fine_tune.py` made the model, and loads the export back.

mod common;

use std::path::PathBuf;
use std::process::ExitCode;

use common::Random;
use lexopt::ValueExt;
use policy_kernels::envs::Pendulum;
use policy_kernels::learn::sb3::{Normalization, StateDict};
use policy_kernels::learn::{Algorithm, Bounds, Sac, SacConfig};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::AdamConfig;
use policy_kernels::safetensors::{Document, File};
use rand_core::SeedableRng;

static MODEL: &[u8] = include_bytes!("models/pendulum_sac.safetensors");
const EPISODES: usize = 25;

fn main() -> ExitCode {
    common::report(|| {
        let (mut seed, mut path) = (0, PathBuf::from("fine_tuned.safetensors"));
        common::parse_arguments("fine_tune [--seed N] [--out FILE]", |name, value| {
            match name {
                "seed" => seed = value()?.parse()?,
                "out" => path = value()?.into(),
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        let rng = &mut Random::seed_from_u64(seed);

        let saved = StateDict::new(
            File::parse(MODEL)?,
            Algorithm::Sac,
            Activation::Relu,
            Normalization::None,
        )?;
        let shape = saved.shape(64)?;
        let config = SacConfig { optimizer: AdamConfig::new(1e-3), ..SacConfig::default() };
        let mut memory = vec![0.0; Sac::<f32>::memory_len(&shape)];
        let mut sac = Sac::new(&mut memory, shape, Bounds::new(&[-2.0], &[2.0])?, config, rng)?;
        saved.load(sac.model_mut())?;

        let changed = Pendulum { mass: 0.4, length: 0.5, ..Pendulum::default() };
        let score = |sac: &mut Sac<'_, f32>, pendulum: &Pendulum<f32>| {
            common::mean_return(
                pendulum.clone(),
                100,
                &mut Random::seed_from_u64(1),
                |torque, seen| sac.act(torque, seen),
            )
        };
        println!("on the pendulum that it knows:  {:7.1}", score(&mut sac, &Pendulum::default())?);
        let before = score(&mut sac, &changed)?;
        println!("on a lighter, shorter one:      {before:7.1}");
        common::practice(&mut sac, changed.clone(), EPISODES, rng)?;
        let after = score(&mut sac, &changed)?;
        println!("after {EPISODES} episodes on that one:  {after:7.1}");
        if after < before / 2.0 {
            return Err("fine-tuning did not recover".into());
        }

        let export = sac.model().state_dict();
        let mut bytes = vec![0; export.byte_len()?];
        export.write_to(&mut bytes)?;
        std::fs::write(&path, bytes).map_err(|error| format!("{}: {error}", path.display()))?;
        println!("exported to {}", path.display());
        Ok(())
    })
}
