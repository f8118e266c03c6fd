//! The integer Sinkhorn solver beside the soft-float one, on a core without an FPU:
//! `./cycles sinkhorn`

#![no_std]
#![no_main]

use firmware::{Random, measure};
use policy_kernels::sinkhorn::{self, Sinkhorn, fixed};
use policy_kernels::{Error, random};
use rand_core::SeedableRng;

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
    let mut rng = Random::seed_from_u64(0);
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

        for passes in [1, 2] {
            let capped = fixed::Options { max_passes: passes, ..fixed_options };
            measure(format_args!("fixed_{size}x{size}_passes_{passes}"), || {
                Ok(fixed
                    .solve(fixed_cost, fixed_weights, fixed_weights, quantize(0.1), &capped)
                    .is_ok())
            })?;
            measure(format_args!("float_{size}x{size}_passes_{passes}"), || {
                float.iterate(cost, weights, weights, 0.1, passes).map(drop)
            })?;
        }
        for epsilon in [0.1, 0.01, 0.001] {
            let quantized = quantize(epsilon);
            measure(format_args!("fixed_{size}x{size}_epsilon_{epsilon}"), || {
                fixed
                    .solve(fixed_cost, fixed_weights, fixed_weights, quantized, &fixed_options)
                    .map(drop)
            })?;
            measure(format_args!("float_{size}x{size}_epsilon_{epsilon}"), || {
                float.solve(cost, weights, weights, epsilon, &options).map(drop)
            })?;
        }
    }
    Ok(())
}
