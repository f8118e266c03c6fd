//! Acting from a quantised policy file, with no floating point.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use policy_kernels::Error;
use policy_kernels::formats::{self, IntegerFile};
use policy_kernels::policy::{FixedPoint, IntegerPolicy};

use crate::arena::{Arena, room, total};
use crate::pointers::{Span, input, output, required, span, step_arrays};
use crate::status::{attempt, attempt_file, pk_error, pk_status};

/// An open quantised policy file, which takes and gives integers. Its functions link no floating point,
/// and exist only with `POLICY_KERNELS_INTEGER`.
pub struct pk_integer_policy {
    policy: IntegerPolicy<'static>,
    state: &'static mut [i16],
    scratch: &'static mut [i32],
}

/// How one value of an observation or action is written: `n` stands for `n / 2^fraction_bits`.
#[repr(C)]
pub struct pk_fixed_point {
    /// 16, unless the value is too large or too fine for that.
    pub fraction_bits: i32,
    /// The least integer that the policy tells apart, or gives.
    pub low: i32,
    /// The greatest.
    pub high: i32,
}

#[inline(never)]
unsafe fn read(file: *const c_void, size: usize) -> Result<IntegerFile<'static>, formats::Error> {
    IntegerFile::open(input("file", file.cast(), size)?)
}

fn memory_size(file: &IntegerFile<'_>) -> Result<usize, Error> {
    let state = room::<i16>(file.policy().state_len());
    total(&[room::<i32>(file.self_test_len()), state, room::<pk_integer_policy>(1)])
}

/// Gives the memory that `pk_integer_policy_open` needs for this file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_integer_policy_size(
    size: Option<&mut MaybeUninit<usize>>,
    file: *const c_void,
    file_size: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt_file(error, || {
        required("size", size)?.write(memory_size(&read(file, file_size)?)?);
        Ok(())
    })
}

/// As `pk_policy_open`, for a quantised file alone. Its test requires every bit of the recorded actions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_integer_policy_open(
    policy: Option<&mut MaybeUninit<*mut pk_integer_policy>>,
    memory: *mut c_void,
    memory_size: usize,
    file: *const c_void,
    file_size: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt_file(error, || {
        let (handle, opened) = (required("policy", policy)?, read(file, file_size)?);
        let taken = [Span::new(file, opened.byte_len())];
        let mut arena =
            Arena::new("memory", memory, memory_size, self::memory_size(&opened)?, &taken)?;
        let scratch = arena.zeros(opened.self_test_len())?;
        opened.self_test(scratch)?;
        let policy = *opened.policy();
        let state = arena.zeros(policy.state_len())?;
        handle.write(arena.place(pk_integer_policy { policy, state, scratch })?);
        Ok(())
    })
}

/// Writes the action, and moves the recurrent state on. An observation out of range saturates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_integer_policy_act(
    policy: Option<&mut pk_integer_policy>,
    action: *mut i32,
    action_len: usize,
    observation: *const i32,
    observation_len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let pk_integer_policy { policy, state, scratch } = required("policy", policy)?;
        let (action, observation) =
            step_arrays((action, action_len), (observation, observation_len))?;
        policy.act_with_state(action, observation, state, scratch)
    })
}

/// Clears the recurrent state. Call this at the start of each episode.
#[unsafe(no_mangle)]
pub extern "C" fn pk_integer_policy_reset(policy: Option<&mut pk_integer_policy>) {
    if let Some(policy) = policy {
        policy.state.fill(0);
    }
}

/// Gives the values in an observation, or 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn pk_integer_policy_observation_len(policy: Option<&pk_integer_policy>) -> usize {
    policy.map_or(0, |open| open.policy.observation_len())
}

/// Gives the values in an action, or 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn pk_integer_policy_action_len(policy: Option<&pk_integer_policy>) -> usize {
    policy.map_or(0, |open| open.policy.action_len())
}

/// Writes the form of each value of an action, and of an observation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_integer_policy_formats(
    policy: Option<&pk_integer_policy>,
    action: *mut pk_fixed_point,
    action_len: usize,
    observation: *mut pk_fixed_point,
    observation_len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let policy = &required("policy", policy)?.policy;
        for (argument, expected, found) in [
            ("action", policy.action_len(), action_len),
            ("observation", policy.observation_len(), observation_len),
        ] {
            if found != expected {
                return Err(Error::Length { argument, expected, found });
            }
        }
        let action = output("action", action, action_len, &[])?;
        let observation = output("observation", observation, observation_len, &[span(action)])?;
        let formats = policy.action_formats().chain(policy.observation_formats());
        for (place, FixedPoint { fraction_bits, low, high, .. }) in
            action.iter_mut().chain(observation).zip(formats)
        {
            *place = pk_fixed_point { fraction_bits, low, high };
        }
        Ok(())
    })
}
