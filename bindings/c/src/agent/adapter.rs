//! What only an adapter has: its evidence, its decisions, and the way back to its original.

use core::mem::MaybeUninit;

use policy_kernels::learn::{Change, Evidence};

use super::pk_agent;
use crate::pointers::{offer, required, unsuitable};
use crate::status::{attempt, pk_error, pk_status};

/// The returns that one policy has earned on the machine. After 12 episodes, the older ones fade.
#[repr(C)]
pub struct pk_evidence {
    /// The whole episodes that it has run.
    pub episodes: u32,
    /// The mean of their returns.
    pub mean: f32,
    /// The standard deviation of their returns.
    pub deviation: f32,
}

impl From<Evidence<f32>> for pk_evidence {
    fn from(Evidence { episodes, mean, deviation, .. }: Evidence<f32>) -> Self {
        Self { episodes, mean, deviation }
    }
}

/// One of the constants from `PK_PROMOTED` to `PK_RESTORED`.
pub type pk_change = u32;
/// A candidate earned clearly more in its trial.
pub const PK_PROMOTED: pk_change = 0;
/// The live policy went on to earn less than the one before it, which came back.
pub const PK_ROLLED_BACK: pk_change = 1;
/// `pk_agent_restore_original` was called.
pub const PK_RESTORED: pk_change = 2;

/// A change of the live policy, with the returns that it rested on.
#[repr(C)]
pub struct pk_decision {
    /// What happened.
    pub change: pk_change,
    /// How many episodes the machine had run.
    pub episode: u32,
    /// What the policy that stepped down had earned.
    pub before: pk_evidence,
    /// What the policy that took over had earned.
    pub after: pk_evidence,
}

/// Gives what an adapter's live policy has earned, and what its original did. Either may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_returns(
    agent: Option<&pk_agent>,
    live: Option<&mut MaybeUninit<pk_evidence>>,
    original: Option<&mut MaybeUninit<pk_evidence>>,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let adapter = required("agent", agent)?.0.adapter()?;
        offer(live, adapter.live_returns().into());
        offer(original, adapter.original_returns().into());
        Ok(())
    })
}

/// Gives the number of decisions that an adapter remembers, which is at most 16. Other agents have none.
#[unsafe(no_mangle)]
pub extern "C" fn pk_agent_decision_count(agent: Option<&pk_agent>) -> usize {
    agent.and_then(|agent| agent.0.adapter().ok()).map_or(0, |adapter| adapter.decisions().count())
}

/// Gives one of those decisions. The oldest has index 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_decision(
    agent: Option<&pk_agent>,
    decision: Option<&mut MaybeUninit<pk_decision>>,
    index: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || {
        let found = required("agent", agent)?.0.adapter()?.decisions().nth(index);
        let found =
            found.ok_or(unsuitable("index", "expected less than pk_agent_decision_count"))?;
        let change = match found.change {
            Change::Promoted => PK_PROMOTED,
            Change::RolledBack => PK_ROLLED_BACK,
            Change::Restored => PK_RESTORED,
        };
        let (episode, before, after) = (found.episode, found.before.into(), found.after.into());
        required("decision", decision)?.write(pk_decision { change, episode, before, after });
        Ok(())
    })
}

/// Makes an adapter's original live again, even in mid-episode. Adapting goes on from there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_restore_original(
    agent: Option<&mut pk_agent>,
    error: *mut pk_error,
) -> pk_status {
    attempt(error, || required("agent", agent)?.0.restore_original())
}
