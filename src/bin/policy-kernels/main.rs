//! The `policy-kernels` command: converts, quantises, inspects and runs policies.
//!
//! The Python package compiles this file as a module, so that it installs the same command.

mod act;
mod arguments;
mod convert;
pub(crate) mod files;
pub(crate) mod inspect;
mod numbers;
mod quantize;
pub(crate) mod state_dict;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use lexopt::prelude::*;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const HELP: &str = "\
Converts, quantises, inspects and runs reinforcement-learning policies.

usage: policy-kernels convert FROM TO    ONNX or an SB3 state dict to a policy file, or back to ONNX
       policy-kernels quantize FROM TO --calibrate OBSERVATIONS
                                         a policy file to one with 8-bit or 16-bit weights
       policy-kernels inspect FILE       print a policy's layers, flash and RAM
       policy-kernels act FILE           read an observation a line, and print an action a line

Each command has its own --help. --version prints the version.";

fn main() -> ExitCode {
    execute(std::env::args_os().skip(1)).into()
}

/// Runs the command with the arguments that follow its name, and gives its exit status.
pub(crate) fn execute(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match run(lexopt::Parser::from_args(arguments)) {
        // A reader such as `head` may stop before the output does.
        Err(error) if !error.downcast_ref().is_some_and(is_closed_pipe) => {
            let _ = writeln!(io::stderr(), "error: {error}");
            1
        }
        _ => 0,
    }
}

fn run(mut parser: lexopt::Parser) -> Outcome {
    match parser.next()? {
        Some(Value(command)) => match &*command.string()? {
            "convert" => convert::run(parser),
            "quantize" => quantize::run(parser),
            "inspect" => inspect::run(parser),
            "act" => act::run(parser),
            "help" => Ok(writeln!(io::stdout(), "{HELP}")?),
            other => Err(format!("there is no command {other:?}\n\n{HELP}").into()),
        },
        Some(Short('h') | Long("help")) => Ok(writeln!(io::stdout(), "{HELP}")?),
        Some(Short('V') | Long("version")) => {
            Ok(writeln!(io::stdout(), "policy-kernels {}", env!("CARGO_PKG_VERSION"))?)
        }
        Some(other) => Err(format!("{}\n\n{HELP}", other.unexpected()).into()),
        None => Err(format!("a command is needed\n\n{HELP}").into()),
    }
}
