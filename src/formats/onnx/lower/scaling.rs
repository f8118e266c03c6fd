//! Keeps what the graph does to each input alone as the policy's scaling.

use std::collections::HashMap;
use std::prelude::rust_2024::*;
use std::vec;

use crate::formats::onnx::terms::linear::Substitute;
use crate::formats::onnx::terms::{Ramp, is_close};

/// The mean, deviation, low and high of a channel that is left as it is.
pub const UNSCALED: [f64; 4] = [0.0, 1.0, f64::NEG_INFINITY, f64::INFINITY];

/// Whether all the uses of each input clip it at the same points, as one scaling must.
pub fn can_express(uses: &[Ramp]) -> bool {
    let mut ranges = HashMap::new();
    uses.iter().all(|ramp| {
        let [low, high] = ramp.source_range();
        let [first_low, first_high] = *ranges.entry(ramp.source).or_insert([low, high]);
        is_close(low, first_low) && is_close(high, first_high)
    })
}

/// The scaling of each of `width` channels, and each use in terms of the scaled channels.
pub fn separate(uses: &[(usize, Ramp)], width: usize) -> (Vec<[f64; 4]>, Vec<Substitute>) {
    let mut channels = vec![None; width];
    let substitutes = uses.iter().map(|&(channel, ramp)| {
        // A deviation is positive, so a minus sign is left to the first layer.
        let first: Ramp = *channels[channel].get_or_insert(match ramp.scale > 0.0 {
            true => ramp,
            false => {
                let Ramp { source, scale, offset, low, high } = ramp;
                Ramp { source, scale: -scale, offset: -offset, low: -high, high: -low }
            }
        });
        let share = ramp.scale / first.scale;
        Substitute { parts: vec![(channel, share)], constant: ramp.offset - share * first.offset }
    });
    let substitutes = substitutes.collect();
    let column = |ramp: Ramp| [-ramp.offset / ramp.scale, 1.0 / ramp.scale, ramp.low, ramp.high];
    (channels.into_iter().map(|ramp| ramp.map_or(UNSCALED, column)).collect(), substitutes)
}
