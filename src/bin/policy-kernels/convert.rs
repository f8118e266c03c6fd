//! `policy-kernels convert`.

use std::io::{self, Write};
use std::path::Path;

use lexopt::ValueExt;
use policy_kernels::formats::safetensors::File;
use policy_kernels::formats::{Cause, Error, onnx};

use super::files::{self, AnyPolicy, Contents, in_file};
use super::state_dict::Settings;
use super::{Outcome, arguments};

const HELP: &str = "\
usage: policy-kernels convert FROM TO [OPTIONS]

FROM is an ONNX model, a Stable-Baselines3 state dict in safetensors, or a policy file.
TO is written as a policy file, or as ONNX if its name ends in .onnx.

For an ONNX model:
  --output NAME           the output that is the action, if several could be

For a state dict without notes (one from policy_kernels.sb3 or this crate needs none):
  --algorithm NAME        sac, td3, ppo or dqn
  --activation NAME       relu, tanh, sigmoid, elu, silu, gelu, gelu_tanh or leaky_relu;
                          the default is SB3's
  --low=L --high=H        the bounds of continuous actions
  --mean=M --variance=V   VecNormalize's obs_rms.mean and obs_rms.var
  --clip=C                its clip_obs; the default is 10

Each of L, H, M and V is a list with commas between. One bound may stand for all.";

pub fn run(parser: lexopt::Parser) -> Outcome {
    let (mut output, mut settings) = (None, Settings::default());
    let paths = arguments::parse(parser, HELP, |name, parser| match name {
        "output" => {
            output = Some(parser.value()?.string()?);
            Ok(true)
        }
        _ => settings.take(name, parser),
    })?;
    let Some([from, to]) = paths else { return Ok(()) };
    if files::are_same(&from, &to) {
        return Err(in_file(&to, "this is the file to convert; write to another").into());
    }

    let source = Contents::read(&from)?;
    let (mut bytes, notes) = to_policy_file(&from, source.bytes(), output.as_deref(), &settings)
        .map_err(|error| in_file(&from, error))?;
    let converted = Contents::new(&from, &bytes);
    let policy = converted.policy()?;
    if files::is_onnx(&to) {
        let exported = match policy {
            AnyPolicy::F32(file) => onnx::export(file.policy()),
            AnyPolicy::F64(file) => onnx::export(file.policy()),
        };
        bytes = exported.map_err(|error| in_file(&from, error))?;
    }
    files::replace(&to, &bytes).map_err(|error| in_file(&to, error))?;
    Ok(writeln!(io::stderr(), "{notes}wrote {} ({} bytes)", to.display(), bytes.len())?)
}

/// The policy file, and lines that tell the user what was chosen.
fn to_policy_file(
    path: &Path,
    bytes: &[u8],
    output: Option<&str>,
    settings: &Settings,
) -> Outcome<(Vec<u8>, String)> {
    let has_settings = *settings != Settings::default();
    let file = match File::parse(bytes) {
        Err(Error { cause: Cause::Foreign(_) | Cause::Truncated { found: ..10, .. }, .. }) => {
            let converted = onnx::convert_file(path, output)?;
            if has_settings {
                return Err("an ONNX model takes no option but --output".into());
            }
            let notes = notes(&converted);
            return Ok((converted.bytes, notes));
        }
        parsed => parsed?,
    };
    let bytes = match file.metadata("format") {
        _ if output.is_some() => Err("--output is only for an ONNX model".into()),
        Some("policy-kernels policy") if has_settings => {
            Err("a policy file takes no options".into())
        }
        Some("policy-kernels policy") => Ok(bytes.into()),
        Some("policy-kernels checkpoint") => {
            Err("this is a checkpoint; restore it into its learner, and write the policy".into())
        }
        _ => settings.convert(file),
    };
    Ok((bytes?, String::new()))
}

fn notes(converted: &onnx::Converted) -> String {
    let inputs: Vec<_> =
        converted.inputs.iter().map(|(name, len)| format!("{name:?} ({len})")).collect();
    let masks = match converted.drops_action_masks {
        true => "\"action_masks\" is left out: the policy may choose any action\n",
        false => "",
    };
    format!("observation: {}\naction: {:?}\n{masks}", inputs.join(", then "), converted.output)
}
