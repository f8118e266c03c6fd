//! Counts the instructions of a step on a RISC-V core with no FPU: in `f32`, then with 8-bit and 16-bit
//! weights through the same call. It fails if an integer policy takes more.

#![no_std]
#![no_main]

use core::hint::black_box;

use policy_kernels::Error;
use policy_kernels::linalg::Activation::{Identity, Relu, Silu};
use policy_kernels::nn::{Layer, Network};
use policy_kernels::policy::{Head, Policy, Quantization};

const NETWORKS: [(&str, usize, &[Layer]); 4] = [
    ("3_8_1", 3, &[Layer::dense(8, Relu), Layer::dense(1, Identity)]),
    (
        "13_64_64_4",
        13,
        &[Layer::dense(64, Relu), Layer::dense(64, Relu), Layer::dense(4, Identity)],
    ),
    (
        "gru_22_16_16_4",
        22,
        &[Layer::dense(16, Relu), Layer::Gru { size: 16 }, Layer::dense(4, Identity)],
    ),
    (
        "48_256_128_12",
        48,
        &[Layer::dense(256, Silu), Layer::dense(128, Silu), Layer::dense(12, Identity)],
    ),
];

#[riscv_rt::entry]
fn main() -> ! {
    let mut memory = [0.0; 200_000];
    let is_cheaper = NETWORKS.map(|(name, inputs, layers)| {
        let [real, bytes, halves] = count(Network::new(inputs, layers), &mut memory).unwrap();
        semihosting::println!("{name} {real} {bytes} {halves}");
        bytes.max(halves) < real
    });
    semihosting::process::exit(is_cheaper.contains(&false).into())
}

fn count(network: Network<'_>, memory: &mut [f32]) -> Result<[u32; 3], Error> {
    let (weights, memory) = memory.split_at_mut(network.parameter_len());
    let (observations, memory) = memory.split_at_mut(16 * network.inputs);
    let mut bits = 1_u32;
    for (values, size) in [(&mut *weights, 0.2), (&mut *observations, 2.0)] {
        values.fill_with(|| {
            bits = bits.wrapping_mul(747_796_405).wrapping_add(1);
            size * bits as i32 as f32 / i32::MAX as f32
        });
    }
    let step = |policy: &Policy<'_, f32>| {
        let (mut action, mut state, mut scratch) = ([0.0; 12], [0.1; 16], [0.0; 512]);
        let (action, state) =
            (&mut action[..policy.action_len()], &mut state[..policy.state_len()]);
        let start = instructions();
        black_box(policy).act_with_state(
            action,
            &observations[..network.inputs],
            state,
            &mut scratch,
        )?;
        Ok(instructions().wrapping_sub(start))
    };
    let policy = Policy::new(network, weights, Head::Plain, None)?;
    let mut quantized = |bits| {
        step(
            &policy.quantize(observations, &Quantization { bits, ..Default::default() }, memory)?.0,
        )
    };
    Ok([step(&policy)?, quantized(8)?, quantized(16)?])
}

fn instructions() -> u32 {
    let count;
    // SAFETY: this only reads a counter.
    unsafe { core::arch::asm!("rdinstret {}", out(reg) count) };
    count
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    semihosting::println!("{info}");
    semihosting::process::abort()
}
