//! Opens a quantised policy, tests it and acts. `.ci/targets` requires that no floating point is linked.

#![no_std]
#![no_main]

use core::hint::black_box;

use policy_kernels::formats::IntegerFile;

static POLICY: &[u8] = policy_kernels::include_policy!("../../../fixtures/policy_v2.safetensors");

#[cortex_m_rt::entry]
fn main() -> ! {
    // `.ci/targets` also links with this, and expects to find its multiplication.
    #[cfg(feature = "plant-a-float")]
    black_box(black_box(1.5_f32) * 3.0);

    semihosting::process::exit(act(black_box(POLICY)).is_none().into())
}

fn act(bytes: &[u8]) -> Option<()> {
    let (file, mut scratch) = (IntegerFile::open(bytes).ok()?, [0; 128]);
    file.self_test(&mut scratch).ok()?;
    let policy = file.policy();
    let formats = policy.observation_formats().chain(policy.action_formats());
    black_box(formats.map(|format| format.fraction_bits).max());
    policy.act_with_state(&mut [0; 2], &black_box([1 << 16; 3]), &mut [0; 5], &mut scratch).ok()
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    semihosting::process::abort()
}
