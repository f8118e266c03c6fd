//! An agent's settings, and its weights.

use core::ffi::c_char;
use core::mem::MaybeUninit;

use policy_kernels::Error;

use super::pk_agent;
use crate::pointers::{input, output, required, text};
use crate::status::{attempt, pk_error, pk_status};
use crate::text::print;

/// Changes a setting, such as `"learning_rate"`. A switch is 0 or 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_set(
    agent: Option<&mut pk_agent>,
    name: *const c_char,
    value: f32,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || required("agent", agent)?.0.set(text("name", name)?, value))
}

/// Gives the value of a setting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_get(
    agent: Option<&pk_agent>,
    value: Option<&mut MaybeUninit<f32>>,
    name: *const c_char,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        required("value", value)?.write(required("agent", agent)?.0.get(text("name", name)?)?);
        Ok(())
    })
}

/// Writes the name of the setting at `index`, as `snprintf` would. Past the last, it returns 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_setting_name(
    agent: Option<&pk_agent>,
    out: *mut c_char,
    size: usize,
    index: usize,
) -> usize {
    let (mut found, mut count) = ("", 0);
    if let Some(agent) = agent {
        agent.0.settings(|name, _| {
            found = if count == index { name } else { found };
            count += 1;
        });
    }
    print(out, size, format_args!("{found}"))
}

/// Gives the length of the agent's weights, which grows when its normaliser is switched on.
#[unsafe(no_mangle)]
pub extern "C" fn pk_agent_weights_len(agent: Option<&pk_agent>) -> usize {
    agent.map_or(0, |agent| agent.0.model().weights().len())
}

/// Writes all that the agent has learned, in a form that `pk_average` can merge with that of others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_get_weights(
    agent: Option<&pk_agent>,
    weights: *mut f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let own = required("agent", agent)?.0.model().weights();
        if own.len() != len {
            return Err(Error::Length { argument: "weights", expected: own.len(), found: len });
        }
        output("weights", weights, len, &[]).map(|weights| weights.copy_from_slice(own))
    })
}

/// Starts afresh from these weights: the targets copy them, and the optimizers are reset.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_set_weights(
    agent: Option<&mut pk_agent>,
    weights: *const f32,
    len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        required("agent", agent)?.0.model_mut().set_weights(input("weights", weights, len)?)
    })
}
