//! Runs a Stable-Baselines3 policy: reads an observation a line, and prints an action a line.

mod common;

use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use common::Outcome;
use lexopt::ValueExt;
use policy_kernels::learn::sb3::{Normalization, StateDict};
use policy_kernels::learn::{Algorithm, Bounds};
use policy_kernels::linalg::Activation;
use policy_kernels::normalizer::{Config, Statistics};
use policy_kernels::safetensors::File;

const USAGE: &str = "act FILE
       act --algorithm sac|td3|ppo|dqn [--low=L --high=H] [--activation relu|tanh|sigmoid]
           [--mean=M --variance=V [--clip=C]] FILE

The first form is for a file from sb3_weights.py or from this crate, which notes its settings.
L and H bound continuous actions. M, V and C are VecNormalize's obs_rms.mean, obs_rms.var and
clip_obs. Each of L, H, M and V is a list with commas between; one bound may stand for all.";

#[derive(Default, PartialEq)]
struct Arguments {
    path: Option<PathBuf>,
    algorithm: Option<Algorithm>,
    activation: Option<Activation>,
    low: Vec<f32>,
    high: Vec<f32>,
    mean: Vec<f32>,
    variance: Vec<f32>,
    clip: Option<f32>,
}

fn main() -> ExitCode {
    common::report(|| {
        let mut arguments = parse_arguments()?;
        let path = arguments.path.take().ok_or(format!("a file is needed\nusage: {USAGE}"))?;
        let in_file = |error: &dyn std::error::Error| format!("{}: {error}", path.display());
        let bytes = std::fs::read(&path).map_err(|error| in_file(&error))?;
        let file = File::parse(&bytes).map_err(|error| in_file(&error))?;
        let mut memory;
        let saved = match arguments.algorithm {
            Some(algorithm) => {
                let activation = arguments.activation.unwrap_or(algorithm.sb3_activation());
                StateDict::new(file, algorithm, activation, normalization(&arguments)?)
            }
            None if arguments == Arguments::default() => {
                let len = StateDict::<f32>::memory_len_for(file)
                    .map_err(|error| format!("{}\nusage: {USAGE}", in_file(&error)))?;
                memory = vec![0.0; len];
                StateDict::open(file, &mut memory)
            }
            None => return Err(format!("settings need --algorithm\nusage: {USAGE}").into()),
        };
        let saved = saved.map_err(|error| in_file(&error))?;
        run(&saved, &arguments).map_err(|error| {
            if error.is::<policy_kernels::safetensors::Error>() {
                in_file(&*error).into()
            } else {
                error
            }
        })
    })
}

fn normalization(arguments: &Arguments) -> Outcome<Normalization<'_, f32>> {
    let (mean, variance) = (&arguments.mean, &arguments.variance);
    match (mean.is_empty(), variance.is_empty(), arguments.clip) {
        (true, true, None) => Ok(Normalization::None),
        (false, false, clip) => Ok(Normalization::VecNormalize {
            config: Config { clip_observation: clip.unwrap_or(10.0), ..Config::default() },
            observations: Statistics { mean, variance, count: 1.0 },
            returns: Statistics { mean: &[0.0], variance: &[1.0], count: 1.0 },
        }),
        _ => Err("normalising needs both --mean and --variance".into()),
    }
}

fn run(saved: &StateDict<'_, f32>, arguments: &Arguments) -> Outcome {
    let (mut weights, mut scratch) =
        (vec![0.0; saved.actor().parameter_len()], vec![0.0; saved.actor().acting_len()]);
    if saved.is_discrete() {
        if !(arguments.low.is_empty() && arguments.high.is_empty()) {
            return Err(
                "this policy's actions are discrete, so --low and --high do not apply".into()
            );
        }
        let policy = saved.discrete_policy(&mut weights)?;
        return answer_lines(|observation| Ok(policy.act(observation, &mut scratch)?.to_string()));
    }
    let mut action = vec![0.0; saved.actions()];
    let (low, high);
    let bounds = if arguments.algorithm.is_none() {
        saved.bounds()?
    } else {
        low = bound("low", &arguments.low, action.len())?;
        high = bound("high", &arguments.high, action.len())?;
        Bounds::new(&low, &high)?
    };
    let policy = saved.policy(&mut weights, bounds)?;
    answer_lines(|observation| {
        policy.act(&mut action, observation, &mut scratch)?;
        Ok(action.iter().map(f32::to_string).collect::<Vec<_>>().join(" "))
    })
}

fn bound(name: &str, given: &[f32], len: usize) -> Outcome<Vec<f32>> {
    match *given {
        [] => Err("with --algorithm, continuous actions need both --low and --high".into()),
        [value] => Ok(vec![value; len]),
        _ if given.len() == len => Ok(given.to_vec()),
        _ => Err(format!("--{name}: expected 1 or {len} numbers, found {}", given.len()).into()),
    }
}

fn answer_lines(mut answer: impl FnMut(&[f32]) -> Outcome<String>) -> Outcome {
    let mut output = std::io::stdout().lock();
    for (number, line) in (1..).zip(std::io::stdin().lock().lines()) {
        let action = line.map_err(Into::into).and_then(|line| {
            let observation = numbers(line.trim_start_matches('\u{feff}').split_whitespace())?;
            if observation.is_empty() { Ok(None) } else { answer(&observation).map(Some) }
        });
        if let Some(action) = action.map_err(|error| format!("line {number}: {error}"))? {
            writeln!(output, "{action}")?;
        }
    }
    Ok(())
}

fn numbers<'a>(words: impl Iterator<Item = &'a str>) -> Outcome<Vec<f32>> {
    words
        .map(|word| {
            word.parse()
                .map_err(|_| format!("expected a number such as -1.5, found {word:?}").into())
        })
        .collect()
}

fn choose<C: Copy>(text: &str, choices: &[C], name: fn(C) -> &'static str) -> Outcome<C> {
    let found = choices.iter().copied().find(|&choice| name(choice).eq_ignore_ascii_case(text));
    let names: Vec<_> = choices.iter().copied().map(name).collect();
    Ok(found.ok_or_else(|| format!("expected one of {}, found {text:?}", names.join(", ")))?)
}

fn parse_arguments() -> Outcome<Arguments> {
    let mut arguments = Arguments::default();
    common::parse_arguments(USAGE, |name, value| {
        let mut text = || -> Outcome<String> { Ok(value()?.string()?) };
        let list = |text: String| numbers(text.split([',', ' ']).filter(|word| !word.is_empty()));
        match name {
            "" if arguments.path.is_none() => arguments.path = Some(value()?.into()),
            "algorithm" => {
                let choices = [Algorithm::Sac, Algorithm::Td3, Algorithm::Ppo, Algorithm::Dqn];
                arguments.algorithm = Some(choose(&text()?, &choices, Algorithm::name)?);
            }
            "activation" => {
                let choices = [Activation::Relu, Activation::Tanh, Activation::Sigmoid];
                arguments.activation = Some(choose(&text()?, &choices, Activation::name)?);
            }
            "low" => arguments.low = list(text()?)?,
            "high" => arguments.high = list(text()?)?,
            "mean" => arguments.mean = list(text()?)?,
            "variance" => arguments.variance = list(text()?)?,
            "clip" => arguments.clip = Some(value()?.parse()?),
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    Ok(arguments)
}
