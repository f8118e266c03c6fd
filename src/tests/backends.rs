//! That the other tests reach each backend, and that the drivers object to a wrong length.

use super::support::*;
use crate::simd::testing::on_every_backend;
use crate::vector_bits;

#[test]
fn every_backend_is_visited_once() {
    let (best, mut widths) = (vector_bits(), Vec::new());
    on_every_backend(|| widths.push(vector_bits()));
    match best {
        0 => say_skipped("this CPU or build has no vectors, so only the portable path is tested"),
        512 => assert_eq!(widths, [0, 256, 512]),
        _ => assert_eq!(widths, [0, best]),
    }
    assert_eq!(vector_bits(), best);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "a release build may not panic")]
fn drivers_assert_their_lengths() {
    use crate::simd::{self, Runs, formula};

    const RUNS: Runs = Runs { count: 2, width: 2, to_stride: 2, from_stride: 2 };
    type Call = fn(&mut [f32], &[f32]);
    let calls: [Call; 6] = [
        |four, other| simd::map(four, (other,), formula!(|x| x)),
        |four, other| _ = simd::dot(four, other),
        |four, other| _ = simd::sum_and_map(four, (other,), formula!(|[sum, _], x| [sum, x])),
        |four, other| simd::copy_runs(four, other, RUNS),
        |four, other| simd::transpose(four, other, 2),
        |four, other| simd::round_trip([four, &mut [0.0]], other, other, (), formula!(|[y]| [y])),
    ];
    for (index, call) in calls.into_iter().enumerate() {
        call(&mut [0.0; 4], &[1.0; 4]);
        let outcome = std::panic::catch_unwind(|| call(&mut [0.0; 4], &[1.0; 3]));
        assert!(outcome.is_err(), "call {index}");
    }
}
