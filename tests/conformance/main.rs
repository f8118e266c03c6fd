//! The conformance suite on the host. `tests/bare` runs the same suite without an operating system.

mod suite;

#[test]
fn every_check_passes() {
    let mut report = String::new();
    let tally = suite::run(&mut vec![0; 16 * 1024], &mut report);
    assert!(tally.passed > 0 && tally.failed == 0 && tally.skipped == 0, "{report}");
}
