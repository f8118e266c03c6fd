//! Reads a command's paths and options.

use std::io::{self, Write};
use std::path::PathBuf;

use lexopt::Parser;
use lexopt::prelude::*;

use super::Outcome;

/// Gives the paths, or `None` if it printed the help. `take` is passed the name of each option, and
/// returns whether it knows it. The help's first line is the usage, which errors repeat.
pub fn parse<const PATHS: usize>(
    mut parser: Parser,
    help: &str,
    mut take: impl FnMut(&str, &mut Parser) -> Outcome<bool>,
) -> Outcome<Option<[PathBuf; PATHS]>> {
    let usage = help.lines().next().unwrap_or(help);
    let misuse = |error: &dyn std::fmt::Display| format!("{error}\n{usage}\n--help tells more.");
    let mut paths = Vec::new();
    while let Some(argument) = parser.next().map_err(|error| misuse(&error))? {
        match argument {
            Short('h') | Long("help") => {
                writeln!(io::stdout(), "{help}")?;
                return Ok(None);
            }
            Value(path) if paths.len() < PATHS => paths.push(path.into()),
            Long(name) => {
                let name = name.to_owned();
                if !take(&name, &mut parser).map_err(|error| format!("--{name}: {error}"))? {
                    return Err(misuse(&Long(&name).unexpected()).into());
                }
            }
            other => return Err(misuse(&other.unexpected()).into()),
        }
    }
    Ok(Some(paths.try_into().map_err(|_| misuse(&"a file is missing"))?))
}
