//! Feeds arbitrary bytes to the ONNX converter. `docs/onnx.md` has the command.

#![no_main]

use policy_kernels::formats::{PolicyFile, onnx};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(converted) = onnx::convert(bytes, None) else { return };
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(&converted.bytes);
    let file = PolicyFile::<f32>::open(bytemuck::cast_slice(&words)).unwrap();
    file.self_test(&mut vec![0.0; file.self_test_len()]).unwrap();
    if let Ok(exported) = onnx::export(file.policy()) {
        let _ = onnx::convert(&exported, None);
    }
});
