//! The package's exceptions, and how each Rust error becomes one.

use std::fmt::Display;
use std::io;
use std::path::Path;

use policy_kernels::formats;
use pyo3::create_exception;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;

create_exception!(policy_kernels, Error, PyValueError, "An argument or a file was refused.");
create_exception!(
    policy_kernels,
    NotConvergedError,
    Error,
    "A solver ran out of passes. It still holds its plan, and can resume."
);

/// An exception that `?` can make from any of the errors here.
pub struct Failure(PyErr);

pub type Outcome<T = ()> = Result<T, Failure>;

/// An [`Error`] with this message.
pub fn refusal(message: impl Display) -> Failure {
    Failure(Error::new_err(message.to_string()))
}

/// The `OSError` that Python's own `open` would raise, with its number and the file's name.
pub fn file_error(path: &Path, error: &io::Error) -> Failure {
    let (message, name) = (error.to_string(), path.as_os_str().to_owned());
    match error.raw_os_error() {
        // The last argument counts only on Windows, where it takes the place of the first.
        Some(code) => {
            let message = message.trim_end_matches(&format!(" (os error {code})")).to_owned();
            Failure(PyOSError::new_err((code, message, name, code)))
        }
        None => refusal(format_args!("{}: {message}", path.display())),
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<policy_kernels::Error> for Failure {
    fn from(error: policy_kernels::Error) -> Self {
        match error {
            policy_kernels::Error::NotConverged { .. } => {
                Self(NotConvergedError::new_err(error.to_string()))
            }
            policy_kernels::Error::Unscaled { .. } => {
                refusal(format_args!("{error} (normalize_observations=True)"))
            }
            _ => refusal(error),
        }
    }
}

impl From<formats::Error> for Failure {
    fn from(error: formats::Error) -> Self {
        refusal(error)
    }
}

impl From<Box<dyn std::error::Error>> for Failure {
    fn from(error: Box<dyn std::error::Error>) -> Self {
        refusal(error)
    }
}
