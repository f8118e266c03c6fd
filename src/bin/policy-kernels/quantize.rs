//! `policy-kernels quantize`.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use lexopt::ValueExt;
use policy_kernels::formats::onnx;
use policy_kernels::policy::{Head, Policy, Quantization};
use policy_kernels::{Error, Real};

use super::files::{self, AnyPolicy, Contents, in_file};
use super::{Outcome, arguments, numbers};

const HELP: &str = "\
usage: policy-kernels quantize FROM TO --calibrate OBSERVATIONS [OPTIONS]

Writes the policy file FROM as one with integer weights, which acts through the same calls.
OBSERVATIONS is a text file with an observation a line, as `act` reads them. Record hundreds of
steps or more, from real episodes. The first three quarters set the range of every value, and
the error is measured on the rest.

  --bits N         8 or 16 bits for each weight; the default is 8
  --tolerance E    the greatest RMS error that is accepted, as a share of the actions' RMS;
                   the default is 0.1
  --headroom H     how many times wider than was seen a value may range before it saturates;
                   the default is 8";

/// With fewer observations, the user is told that they are few.
const AMPLE_OBSERVATIONS: usize = 100;

pub fn run(parser: lexopt::Parser) -> Outcome {
    let (mut observations, mut settings) = (None, Quantization::default());
    let paths = arguments::parse(parser, HELP, |name, parser| {
        match name {
            "calibrate" => observations = Some(PathBuf::from(parser.value()?)),
            "bits" => settings.bits = parser.value()?.parse()?,
            "tolerance" => settings.tolerance = parser.value()?.parse()?,
            "headroom" => settings.headroom = parser.value()?.parse()?,
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    let Some([from, to]) = paths else { return Ok(()) };
    let observations = observations.ok_or("--calibrate must name a file of observations")?;
    if files::are_same(&from, &to) || files::are_same(&observations, &to) {
        return Err(in_file(&to, "this is one of the inputs; write to another file").into());
    }

    let (bytes, report) = match Contents::read(&from)?.policy()? {
        AnyPolicy::F32(file) => quantize(file.policy(), &observations, &settings)?,
        AnyPolicy::F64(file) => quantize(file.policy(), &observations, &settings)?,
    };
    files::replace(&to, &bytes).map_err(|error| in_file(&to, error))?;
    writeln!(io::stderr(), "wrote {} ({} bytes)", to.display(), bytes.len())?;
    Ok(writeln!(io::stdout(), "{report}")?)
}

/// The file, and lines that tell how accurate it is.
fn quantize<T: Real + FromStr + Into<f64>>(
    policy: &Policy<'_, T>,
    path: &Path,
    settings: &Quantization,
) -> Outcome<(Vec<u8>, String)> {
    let observations =
        read(path, policy.observation_len()).map_err(|error| in_file(path, error))?;
    let mut memory = vec![T::zero(); policy.quantize_memory_len(settings)];
    let (small, accuracy) = match policy.quantize(&observations, settings, &mut memory) {
        Err(Error::Inaccurate { error, tolerance }) => {
            let [error, tolerance] = [error, tolerance].map(|share| 100.0 * f64::from(share));
            let wider = if settings.bits == 8 { "--bits 16, " } else { "" };
            return Err(format!(
                "the error in actions is {error:.2}%, over the tolerance of {tolerance:.2}%, so nothing \
                 was written; try {wider}more --headroom, or observations that cover more"
            )
            .into());
        }
        outcome => outcome?,
    };

    let (calibrated, tested, error) =
        (accuracy.calibrated, accuracy.tested, 100.0 * accuracy.error);
    let mut report =
        format!("calibrated on {calibrated} observations, and tested on {tested} others\n");
    report += &match policy.head() {
        Head::Discrete => {
            format!(
                "error {error:.2}% of the outputs' RMS spread; {} actions changed",
                accuracy.changed
            )
        }
        _ => format!(
            "RMS error {error:.2}% of the actions' RMS; largest error {:.2e}",
            accuracy.largest
        ),
    };
    if calibrated + tested < AMPLE_OBSERVATIONS {
        report += "\nso few observations may miss much of what the policy will see";
    }
    Ok((onnx::policy_file(&small)?, report))
}

/// Rows of `width` finite numbers.
fn read<T: Real + FromStr + Into<f64>>(path: &Path, width: usize) -> Outcome<Vec<T>> {
    let mut observations = Vec::new();
    for (number, line) in (1_u64..).zip(numbers::lines(BufReader::new(File::open(path)?))) {
        let at_line = |error: &dyn std::fmt::Display| format!("line {number}: {error}");
        let row: Vec<T> =
            line.and_then(|line| numbers::list(&line)).map_err(|error| at_line(&error))?;
        if !row.is_empty() && row.len() != width {
            return Err(at_line(&format!("expected {width} numbers, found {}", row.len())).into());
        }
        if let Some(value) = row.iter().find(|&&value| !value.into().is_finite()) {
            return Err(at_line(&format!("expected finite numbers, found {value}")).into());
        }
        observations.extend(row);
    }
    Ok(observations)
}
