//! Feeds arbitrary bytes to the reader of policy files. `docs/onnx.md` has the command.

#![no_main]

use policy_kernels::Real;
use policy_kernels::formats::{IntegerFile, PolicyFile, onnx};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for bytes in [Some(bytes.to_vec()), sealed(bytes)].into_iter().flatten() {
        let words: Vec<u64> = bytemuck::pod_collect_to_vec(&bytes);
        let aligned = &bytemuck::cast_slice(&words)[..bytes.len()];
        run::<f32>(aligned);
        run::<f64>(aligned);
        run_integers(aligned);
    }
});

/// Mends the data's length and the checksum, so that mutations reach the checks behind them.
fn sealed(bytes: &[u8]) -> Option<Vec<u8>> {
    let start = 8 + u32::from_le_bytes(*bytes.first_chunk()?) as usize;
    let (mut bytes, data_len) = (bytes.to_vec(), bytes.len().checked_sub(start)? as u32);
    bytes.get_mut(start + 4..start + 8)?.copy_from_slice(&data_len.to_le_bytes());
    let (body, checksum) = bytes.split_last_chunk_mut()?;
    *checksum = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(body).to_le_bytes();
    Some(bytes)
}

fn run<T: Real + Into<f64>>(bytes: &[u8]) {
    let Ok(file) = PolicyFile::<T>::open(bytes) else { return };
    // A small file must not ask for a great deal of memory.
    assert!(file.byte_len() <= bytes.len() && file.self_test_len() <= 8 * bytes.len());
    let _ = file.self_test(&mut vec![T::zero(); file.self_test_len()]);
    let policy = file.policy();
    let [mut action, mut state, mut scratch] =
        [policy.action_len(), policy.state_len(), policy.scratch_len()]
            .map(|len| vec![T::zero(); len]);
    let observation = vec![T::one(); policy.observation_len()];
    if policy.act_with_state(&mut action, &observation, &mut state, &mut scratch).is_ok() {
        assert!(action.iter().chain(&state).all(|&value| value.into().is_finite()));
    }
    let _ = (onnx::policy_file(policy), onnx::export(policy));
}

/// An overflow panics in a fuzzing build. The observations and the state are the file's own bytes, and extremes.
fn run_integers(bytes: &[u8]) {
    let Ok(file) = IntegerFile::open(bytes) else { return };
    let _ = file.self_test(&mut vec![0; file.self_test_len()]);
    let policy = file.policy();
    let words = bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word));
    let mut values = words.flat_map(|word| [word, i32::MIN, !word, i32::MAX, word >> 12]).cycle();
    let mut state: Vec<_> =
        values.by_ref().take(policy.state_len()).map(|value| (value >> 16) as i16).collect();
    let (mut action, mut scratch) = (vec![0; policy.action_len()], vec![0; policy.scratch_len()]);
    for _ in 0..5 {
        let observation: Vec<_> = values.by_ref().take(policy.observation_len()).collect();
        policy.act_with_state(&mut action, &observation, &mut state, &mut scratch).unwrap();
        let mut formats = action.iter().zip(policy.action_formats());
        assert!(formats.all(|(value, format)| (format.low..=format.high).contains(value)));
    }
}
