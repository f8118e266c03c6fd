//! Checkpoints, and the policy file of an agent.

use core::ffi::c_void;

use policy_kernels::Error;
use policy_kernels::formats::safetensors::WriteError;
use policy_kernels::formats::{self, Document};

use super::pk_agent;
use crate::pointers::{Span, input, output, required, span};
use crate::status::{attempt_file, pk_error, pk_status, report_refused_write};

/// Where a file goes: to `write` if that is set, or else into `bytes`. With neither, it is only measured.
#[repr(C)]
pub struct pk_file {
    /// Room for the whole file.
    pub bytes: *mut c_void,
    /// The size of that room.
    pub capacity: usize,
    /// Takes the file in order, in pieces of 256 bytes and a last one that may be shorter. It returns
    /// whether it succeeded, and must not use the agent.
    pub write:
        Option<unsafe extern "C" fn(context: *mut c_void, piece: *const u8, size: usize) -> bool>,
    /// Is passed to `write`.
    pub context: *mut c_void,
    /// Receives the size of the file, even if it does not fit.
    pub size: usize,
}

impl pk_file {
    /// Returns whether `write` took every piece. `bytes` may not overlap what is `taken`.
    unsafe fn take(
        &mut self,
        document: &impl Document<f32>,
        taken: Span,
    ) -> Result<bool, formats::Error> {
        self.size = document.byte_len()?;
        let mut room: &mut [u8] = match self.write {
            Some(_) => &mut [],
            None if self.bytes.is_null() => return Ok(true),
            None if self.capacity < self.size => {
                let (least, found) = (self.size, self.capacity);
                return Err(Error::TooSmall { argument: "capacity", least, found }.into());
            }
            None => output("bytes", self.bytes.cast(), self.size, &[taken])?,
        };
        let written = document.write(|piece| match self.write {
            Some(write) => write(self.context, piece.as_ptr(), piece.len()).then_some(()).ok_or(()),
            None => room.split_off_mut(..piece.len()).map(|to| to.copy_from_slice(piece)).ok_or(()),
        });
        match written {
            Err(WriteError::Document(error)) => Err(error),
            written => Ok(written.is_ok()),
        }
    }
}

/// [`attempt_file`], for a body that ends in [`pk_file::take`].
unsafe fn attempt_save(
    error: *mut pk_error,
    body: impl FnOnce() -> Result<bool, formats::Error>,
) -> pk_status {
    match body() {
        Ok(false) => report_refused_write(error),
        outcome => attempt_file(error, || outcome.map(drop)),
    }
}

/// Saves the weights, targets, optimizers, counters and normaliser, with a checksum. The settings and the
/// buffer are not part of a checkpoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_save(
    agent: Option<&pk_agent>,
    file: Option<&mut pk_file>,
    error: *mut pk_error,
) -> pk_status {
    attempt_save(error, || {
        let checkpoint = required("agent", agent)?.0.model().checkpoint();
        required("file", file)?.take(&checkpoint, Span::default())
    })
}

/// Restores a checkpoint, from any language, of an agent with the same algorithm, networks and bounds.
/// A file that is refused changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_restore(
    agent: Option<&mut pk_agent>,
    file: *const c_void,
    file_size: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt_file(error, || {
        required("agent", agent)?.0.model_mut().restore(input("file", file.cast(), file_size)?)
    })
}

/// Gives the scratch that `pk_agent_save_policy` needs now.
#[unsafe(no_mangle)]
pub extern "C" fn pk_agent_policy_scratch_len(agent: Option<&pk_agent>) -> usize {
    let policy = agent.and_then(|agent| agent.0.policy().ok());
    policy.map_or(0, |policy| policy.file_memory_len())
}

/// Saves the actor alone, as a policy file for `pk_policy_open`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_agent_save_policy(
    agent: Option<&pk_agent>,
    file: Option<&mut pk_file>,
    scratch: *mut f32,
    scratch_len: usize,
    error: *mut pk_error,
) -> pk_status {
    attempt_save(error, || {
        let policy = required("agent", agent)?.0.policy()?;
        let scratch = output("scratch", scratch, scratch_len, &[])?;
        let taken = span(scratch);
        required("file", file)?.take(&policy.to_file(scratch)?, taken)
    })
}
