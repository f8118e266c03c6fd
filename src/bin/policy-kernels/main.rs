//! The `policy-kernels` command: converts, quantises, inspects and runs policies.

mod act;
mod arguments;
mod convert;
mod files;
mod inspect;
mod numbers;
mod quantize;
mod state_dict;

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
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match run() {
        // A reader such as `head` may stop before the output does.
        Err(error) if !error.downcast_ref().is_some_and(is_closed_pipe) => {
            let _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn run() -> Outcome {
    let mut parser = lexopt::Parser::from_env();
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
