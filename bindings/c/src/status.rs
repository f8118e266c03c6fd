//! How a failure reaches C. It is kept as a value, so only a program that asks for the message links
//! the code that writes it.

use core::ffi::c_char;
use core::mem::MaybeUninit;

use policy_kernels::Error;
use policy_kernels::formats::{self, Cause};

use crate::pointers::unsuitable;
use crate::text::print;

/// What came of a call. Anything but `PK_OK` is a failure, which `pk_error_message` explains.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum pk_status {
    /// It succeeded.
    PkOk = 0,
    /// A pointer, length, number or name was refused, and nothing has changed.
    PkBadArgument,
    /// A file is damaged, of another kind, or does not suit this build or this agent.
    PkBadFile,
    /// The call came too early or too late, such as an update before any step.
    PkOutOfOrder,
    /// Sinkhorn ran out of passes. It holds a plan, and can resume.
    PkNotConverged,
    /// No transport plan exists.
    PkInfeasible,
    /// Your `write` function returned false.
    PkWriteFailed,
}

/// The last failure of the calls that were given this. Start it as `{0}`.
#[repr(C)]
pub struct pk_error {
    /// What that call returned.
    pub status: pk_status,
    /// For `pk_error_message` alone.
    pub detail: [MaybeUninit<u64>; 20],
}

/// What `detail` holds, unless the status is `PkOk`.
enum Detail {
    Plain(Error),
    File(formats::Error),
}

const _: () = assert!(size_of::<Detail>() <= 20 * 8 && align_of::<Detail>() <= align_of::<u64>());

/// Writes the message of `error` to `out`, as `snprintf` would: it is cut to fit `size` with its NUL, and
/// its whole length is returned. The text is UTF-8, and is empty if nothing has failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pk_error_message(
    out: *mut c_char,
    size: usize,
    error: Option<&pk_error>,
) -> usize {
    let failed = error.filter(|error| error.status != pk_status::PkOk);
    match failed.map(|error| &*error.detail.as_ptr().cast::<Detail>()) {
        Some(Detail::Plain(error)) => print(out, size, format_args!("{error}")),
        Some(Detail::File(error)) => print(out, size, format_args!("{error}")),
        None => print(out, size, format_args!("")),
    }
}

/// Runs the body of a function, and reports how it went.
#[inline(always)]
pub(crate) unsafe fn attempt(
    error: *mut pk_error,
    body: impl FnOnce() -> Result<(), Error>,
) -> pk_status {
    match body() {
        Ok(()) => pk_status::PkOk,
        Err(failure) => report(error, &failure),
    }
}

/// [`attempt`], for a body that reads or writes a file.
#[inline(always)]
pub(crate) unsafe fn attempt_file(
    error: *mut pk_error,
    body: impl FnOnce() -> Result<(), formats::Error>,
) -> pk_status {
    match body() {
        Ok(()) => pk_status::PkOk,
        Err(failure) => report_file(error, &failure),
    }
}

#[cold]
#[inline(never)]
pub(crate) unsafe fn report(error: *mut pk_error, failure: &Error) -> pk_status {
    let status = match failure {
        Error::Empty { .. } | Error::Full { .. } | Error::OutOfOrder { .. } | Error::NoSolution => {
            pk_status::PkOutOfOrder
        }
        Error::NotConverged { .. } => pk_status::PkNotConverged,
        Error::Infeasible | Error::Stranded { .. } => pk_status::PkInfeasible,
        _ => pk_status::PkBadArgument,
    };
    keep(error, status, Detail::Plain(*failure))
}

#[cold]
#[inline(never)]
pub(crate) unsafe fn report_file(error: *mut pk_error, failure: &formats::Error) -> pk_status {
    match &failure.cause {
        Cause::Invalid(plain) if failure.tensor.is_empty() => report(error, plain),
        // It has nothing on a heap, so its bytes are a copy, in far less code than `clone` takes.
        _ => keep(error, pk_status::PkBadFile, Detail::File(core::ptr::read(failure))),
    }
}

/// Reports that the caller's `write` function refused a piece of a file.
pub(crate) unsafe fn report_refused_write(error: *mut pk_error) -> pk_status {
    let failure = unsuitable("write", "it returned false, so the file is incomplete");
    keep(error, pk_status::PkWriteFailed, Detail::Plain(failure))
}

#[inline(always)]
unsafe fn keep(error: *mut pk_error, status: pk_status, detail: Detail) -> pk_status {
    if !error.is_null() {
        (&raw mut (*error).status).write(status);
        (&raw mut (*error).detail).cast::<Detail>().write(detail);
    }
    status
}
