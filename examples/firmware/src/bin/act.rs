//! Opens whatever policy file is in its flash partition, tests it, and acts. It knows nothing of the
//! policy's shape, and prints no numbers, so its size is what acting costs.

#![no_std]
#![no_main]

use core::hint::black_box;

use policy_kernels::formats::PolicyFile;

/// For an observation, an action, a state and scratch. `policy-kernels inspect` gives what one needs.
const MEMORY_LEN: usize = 2_048;

/// Fills the partition when the board is flashed. `build.rs` takes the path from `POLICY`, if that is set.
#[used]
#[unsafe(link_section = ".policy")]
static FIRST_POLICY: [u8; include_bytes!(env!("POLICY")).len()] = *include_bytes!(env!("POLICY"));

#[cortex_m_rt::entry]
fn start() -> ! {
    static mut MEMORY: [f32; MEMORY_LEN] = [0.0; MEMORY_LEN];
    semihosting::process::exit(control(partition(), MEMORY).is_none().into())
}

fn control(flash: &[u8], mut memory: &mut [f32]) -> Option<()> {
    let file = PolicyFile::<f32>::open(flash).ok()?;
    file.self_test(memory).ok()?;

    let policy = file.policy();
    let observation = memory.split_off_mut(..policy.observation_len())?;
    let action = memory.split_off_mut(..policy.action_len())?;
    let state = memory.split_off_mut(..policy.state_len())?;
    state.fill(0.0);
    for _ in 0..100 {
        // Read the sensors here, and drive the motors after.
        observation.fill(black_box(0.5));
        policy.act_with_state(action, observation, state, memory).ok()?;
        black_box(&action);
    }
    Some(())
}

fn partition() -> &'static [u8] {
    unsafe extern "C" {
        static _policy_start: u8;
        static _policy_end: u8;
    }
    let (start, end) = (&raw const _policy_start, &raw const _policy_end);
    // SAFETY: the memory map makes this range flash, and nothing here writes to it.
    unsafe { core::slice::from_raw_parts(start, end.addr() - start.addr()) }
}
