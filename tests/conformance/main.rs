//! The conformance suite on the host. `tests/bare` runs the same suite without an operating system.

mod suite;

#[test]
fn every_check_passes() {
    let (mut arena, mut tally, mut report) =
        (vec![0; 4_096], suite::Tally::default(), String::new());
    suite::run::<f32>(suite::checks::<f32>(), &mut arena, &mut tally, &mut report);
    suite::run::<f64>(suite::checks::<f64>(), &mut arena, &mut tally, &mut report);
    assert!(tally.passed > 0 && tally.failed == 0 && tally.skipped == 0, "{report}");
}

#[test]
fn the_backend_is_the_best_that_this_cpu_has() {
    #[cfg(target_arch = "x86_64")]
    let best = (cfg!(feature = "avx2")
        && is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma"))
    .then_some("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    let best = cfg!(all(feature = "neon", target_arch = "aarch64")).then_some("neon");
    assert_eq!(policy_kernels::backend(), best.unwrap_or("portable"));
}
