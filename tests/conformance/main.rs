//! The conformance suite on the host. `tests/bare` runs the same suite without an operating system.

mod suite;

#[test]
fn every_check_passes() {
    let (mut arena, mut tally, mut report) =
        (vec![0; 4_096], suite::Tally::default(), String::new());
    suite::run::<f32>(&mut arena, &mut tally, &mut report);
    suite::run::<f64>(&mut arena, &mut tally, &mut report);
    assert!(tally.passed > 0 && tally.failed == 0 && tally.skipped == 0, "{report}");
}
