//! Acting from a policy file.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use policy_kernels::Error;
use policy_kernels::formats::PolicyFile;
use policy_kernels::policy::{Head, Policy};

use crate::arena::{Arena, room, total};
use crate::pointers::{Span, input, required, step_arrays};
use crate::status::{attempt, pk_error, pk_status, report, report_file};

/// An open policy file, with its recurrent state.
pub struct pk_policy {
    pub(crate) policy: Policy<'static, f32>,
    state: &'static mut [f32],
    scratch: &'static mut [f32],
}

/// The sizes of a policy.
#[repr(C)]
#[derive(Default)]
pub struct pk_policy_shape {
    /// The values in an observation.
    pub observation_len: usize,
    /// The values in an action. A discrete action is one.
    pub action_len: usize,
    /// The values in the recurrent state, which is 0 for most policies.
    pub state_len: usize,
    /// The number of discrete actions, or 0 if actions are continuous.
    pub choices: usize,
}

/// Lends the checked file to `call`. One copy of this serves both callers, and by lending it moves no
/// large value, which would take flash.
#[inline(never)]
unsafe fn with_file(
    file: *const c_void,
    size: usize,
    error: *mut pk_error,
    call: &mut dyn FnMut(&PolicyFile<'static, f32>) -> pk_status,
) -> pk_status {
    match &input("file", file.cast(), size) {
        Ok(bytes) => PolicyFile::open(bytes).as_ref().map_or_else(|e| report_file(error, e), call),
        Err(failure) => report(error, failure),
    }
}

/// The test's memory later holds the state and the scratch.
fn memory_size(file: &PolicyFile<'_, f32>) -> Result<usize, Error> {
    total(&[room::<f32>(file.self_test_len()), room::<pk_policy>(1)])
}

/// Gives the memory that `pk_policy_open` needs for this file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_policy_size(
    mut size: Option<&mut MaybeUninit<usize>>,
    file: *const c_void,
    file_size: usize,
    error: *mut pk_error,
) -> pk_status {
    with_file(file, file_size, error, &mut |opened| {
        attempt(error, || {
            required("size", size.take())?.write(memory_size(opened)?);
            Ok(())
        })
    })
}

/// Checks a policy file, float or quantised, and runs the steps that it records as a test of this chip.
///
/// The weights stay in `file`, which may be flash, must be aligned to 4 bytes, and must outlive the handle.
/// `file_size` may go on past the file's end, as a partition does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_policy_open(
    mut policy: Option<&mut MaybeUninit<*mut pk_policy>>,
    memory: *mut c_void,
    memory_size: usize,
    file: *const c_void,
    file_size: usize,
    error: *mut pk_error,
) -> pk_status {
    with_file(file, file_size, error, &mut |opened| {
        let mut tested = pk_status::PkOk;
        let status = attempt(error, || {
            let (handle, needed) = (required("policy", policy.take())?, self::memory_size(opened)?);
            let taken = [Span::new(file, opened.byte_len())];
            let mut arena = Arena::new("memory", memory, memory_size, needed, &taken)?;
            let mut scratch = arena.zeros(opened.self_test_len())?;
            if let Err(failure) = &opened.self_test(scratch) {
                tested = report_file(error, failure);
                return Ok(());
            }
            let policy = *opened.policy();
            let state = scratch.split_off_mut(..policy.state_len()).unwrap_or_default();
            state.fill(0.0);
            handle.write(arena.place(pk_policy { policy, state, scratch })?);
            Ok(())
        });
        if status == pk_status::PkOk { tested } else { status }
    })
}

/// Writes the deterministic action, and moves the recurrent state on. A discrete action is its index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_policy_act(
    policy: Option<&mut pk_policy>,
    action: *mut f32,
    action_len: usize,
    observation: *const f32,
    observation_len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let pk_policy { policy, state, scratch } = required("policy", policy)?;
        let (action, observation) =
            step_arrays((action, action_len), (observation, observation_len))?;
        policy.act_with_state(action, observation, state, scratch)
    })
}

/// Clears the recurrent state. Call this at the start of each episode.
#[unsafe(no_mangle)]
pub extern "C" fn pk_policy_reset(policy: Option<&mut pk_policy>) {
    if let Some(policy) = policy {
        policy.state.fill(0.0);
    }
}

/// Gives the policy's sizes, or zeros for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn pk_policy_get_shape(policy: Option<&pk_policy>) -> pk_policy_shape {
    let Some(pk_policy { policy, .. }) = policy else { return pk_policy_shape::default() };
    let is_discrete = matches!(policy.head(), Head::Discrete);
    pk_policy_shape {
        observation_len: policy.observation_len(),
        action_len: policy.action_len(),
        state_len: policy.state_len(),
        choices: if is_discrete { policy.network().outputs } else { 0 },
    }
}
