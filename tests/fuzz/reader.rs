//! Feeds arbitrary bytes to everything that reads a file. `docs/architecture.md` has the command.

#![no_main]

use policy_kernels::learn::sb3::{Normalization, StateDict};
use policy_kernels::learn::{Algorithm, Bounds, Dqn, Shape};
use policy_kernels::linalg::Activation::Relu;
use policy_kernels::nn::{Hidden, Sequential};
use policy_kernels::rand_core::SeedableRng;
use policy_kernels::safetensors::{Document, File};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = File::parse(bytes) else { return };
    agrees_with_the_reference(file, &bytes[..file.byte_len()]);
    load_networks(file);
    restore(&bytes[..file.byte_len()]);
});

fn agrees_with_the_reference(file: File<'_>, bytes: &[u8]) {
    let reference = safetensors::SafeTensors::deserialize(bytes);
    let visit = file.for_each(|tensor| {
        // The reference decodes escapes in names, and keeps the last of two tensors with one name.
        if let (Ok(reference), false, Ok(_)) =
            (&reference, bytes.contains(&b'\\'), file.get(tensor.name))
        {
            assert_eq!(reference.tensor(tensor.name).unwrap().data(), tensor.bytes);
        }
        Ok(())
    });
    visit.unwrap();
}

fn load_networks(file: File<'_>) {
    let _ = Sequential::new(file, "module.", Relu);
    if let Ok(saved) = Sequential::ignoring_gaps(file, "", Relu) {
        let mut parameters = vec![0.0_f32; saved.network().parameter_len()];
        let _ = saved.load(&mut parameters);
        let _ = saved.with_parameters(&parameters).byte_len();
    }
    let mut memory = vec![0.0; StateDict::<f32>::memory_len_for(file).unwrap_or(0)];
    let given = [Algorithm::Sac, Algorithm::Td3, Algorithm::Dqn, Algorithm::Ppo]
        .map(|algorithm| StateDict::new(file, algorithm, Relu, Normalization::None));
    for saved in given.into_iter().chain([StateDict::open(file, &mut memory)]).flatten() {
        let _ = saved.shape(1);
        let (actor, actions) = (saved.actor(), saved.actions());
        let [mut weights, mut scratch, seen, mut action, low] =
            [actor.parameter_len(), actor.acting_len(), actor.inputs, actions, actions]
                .map(|len| vec![0.0_f32; len]);
        let high = vec![1.0; actions];
        let bounds = saved.bounds().unwrap_or(Bounds::new(&low, &high).unwrap());
        if let Ok(policy) = saved.policy(&mut weights, bounds) {
            let acted = policy.act(&mut action, &seen, &mut scratch);
            let within = |i: usize| (bounds.low()[i]..=bounds.high()[i]).contains(&action[i]);
            assert!(acted.is_err() || (0..actions).all(within));
        }
        let _ = saved.discrete_policy(&mut weights).map(|policy| policy.act(&seen, &mut scratch));
    }
}

/// Mends the checksum first, so that mutations reach the checks behind it.
fn restore(bytes: &[u8]) {
    const SHAPE: Shape = Shape::new(3, 2, Hidden::new(&[6, 5], Relu), 1);
    let body = &bytes[..bytes.len() - 4];
    let sealed =
        [body, &crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(body).to_le_bytes()].concat();
    let (mut memory, mut rng) =
        ([0.0_f32; Dqn::<f32>::memory_len(&SHAPE)], rand_xoshiro::SplitMix64::seed_from_u64(0));
    let mut dqn = Dqn::new(&mut memory, SHAPE, Default::default(), &mut rng).unwrap();
    let before = dqn.model().weights().to_vec();
    match dqn.model_mut().restore(&sealed) {
        Ok(()) => assert!(dqn.model().weights().iter().all(|weight| weight.is_finite())),
        Err(_) => assert_eq!(dqn.model().weights(), before),
    }
}
