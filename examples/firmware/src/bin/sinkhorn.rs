//! The integer Sinkhorn solver beside the soft-float one, on a core without an FPU:
//! `cargo run --release --bin sinkhorn --target thumbv6m-none-eabi`

#![no_std]
#![no_main]

use firmware::{Counter, Random};
use policy_kernels::sinkhorn::{self, Sinkhorn, fixed};
use policy_kernels::{Error, random};
use rand_core::SeedableRng;
use semihosting::println;

const MOST: usize = 16;

#[cortex_m_rt::entry]
fn start() -> ! {
    static mut FLOAT: Sinkhorn<f32, MOST, MOST> = Sinkhorn::new();
    static mut FIXED: fixed::Sinkhorn<MOST, MOST> = fixed::Sinkhorn::new();
    firmware::exit(compare(FLOAT, FIXED))
}

fn compare(
    float: &mut Sinkhorn<f32, MOST, MOST>,
    fixed: &mut fixed::Sinkhorn<MOST, MOST>,
) -> Result<(), Error> {
    let (mut counter, mut rng) = (Counter::start(), Random::seed_from_u64(0));
    let quantize = |value: f32| (value * 65_536.0) as i32;
    // Both solvers stop at the same error.
    let fixed_options = fixed::Options::default();
    let options = sinkhorn::Options {
        tolerance: Some(fixed_options.tolerance as f32 / 65_536.0),
        ..Default::default()
    };

    for size in [4, MOST] {
        let points = [(); 4 * MOST].map(|()| random::uniform(0.0, 0.7, &mut rng));
        let (mut cost, weights) = ([0.0; MOST * MOST], [1.0 / size as f32; MOST]);
        sinkhorn::cost::squared_distance(
            &mut cost[..size * size],
            &points[..2 * size],
            &points[2 * MOST..][..2 * size],
            2,
        )?;
        let (fixed_cost, fixed_weights) =
            (&cost.map(quantize)[..size * size], &weights.map(quantize)[..size]);
        let (cost, weights) = (&cost[..size * size], &weights[..size]);

        let mut iterate = |count| {
            counter.count(1, || float.iterate(cost, weights, weights, 0.1, count).map(drop))
        };
        let float_pass = iterate(2)? - iterate(1)?;
        let mut capped = |max_passes| {
            let options = fixed::Options { max_passes, ..fixed_options };
            counter.count(1, || {
                Ok(fixed
                    .solve(fixed_cost, fixed_weights, fixed_weights, quantize(0.1), &options)
                    .is_ok())
            })
        };
        let fixed_pass = capped(2)? - capped(1)?;
        println!("{size}x{size} second pass: fixed {fixed_pass}, float {float_pass}");

        for epsilon in [0.1, 0.01, 0.001] {
            let in_fixed = counter.count(1, || {
                fixed
                    .solve(
                        fixed_cost,
                        fixed_weights,
                        fixed_weights,
                        quantize(epsilon),
                        &fixed_options,
                    )
                    .map(drop)
            })?;
            let in_float = counter
                .count(1, || float.solve(cost, weights, weights, epsilon, &options).map(drop))?;
            let passes = (fixed.solution()?.passes(), float.solution()?.passes());
            println!(
                "{size}x{size} epsilon {epsilon}: fixed {in_fixed} in {} passes, float {in_float} in {}",
                passes.0, passes.1
            );
        }
    }
    Ok(())
}
