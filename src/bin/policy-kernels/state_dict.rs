//! The options that describe a Stable-Baselines3 state dict which has no notes.

use lexopt::{Parser, ValueExt};
use policy_kernels::formats::safetensors::File;
use policy_kernels::formats::sb3::{Normalization, StateDict};
use policy_kernels::formats::{Cause, onnx};
use policy_kernels::learn::Algorithm;
use policy_kernels::linalg::Activation;
use policy_kernels::normalizer::{Config, Statistics};
use policy_kernels::policy::Bounds;

use super::{Outcome, numbers};

#[derive(Default, PartialEq)]
pub struct Settings {
    algorithm: Option<Algorithm>,
    activation: Option<Activation>,
    low: Vec<f32>,
    high: Vec<f32>,
    mean: Vec<f32>,
    variance: Vec<f32>,
    clip: Option<f32>,
}

impl Settings {
    /// Reads the value of an option, and returns whether it is one of these.
    pub fn take(&mut self, name: &str, parser: &mut Parser) -> Outcome<bool> {
        let mut text = || -> Outcome<String> { Ok(parser.value()?.string()?) };
        match name {
            "algorithm" => {
                let choices = [Algorithm::Sac, Algorithm::Td3, Algorithm::Ppo, Algorithm::Dqn];
                self.algorithm = Some(choose(&text()?, &choices, Algorithm::name)?);
            }
            "activation" => {
                use Activation::*;
                let choices = [Relu, Tanh, Sigmoid, Elu, Silu, Gelu, GeluTanh, LeakyRelu(0.01)];
                self.activation = Some(choose(&text()?, &choices, Activation::name)?);
            }
            "low" => self.low = numbers::list(&text()?)?,
            "high" => self.high = numbers::list(&text()?)?,
            "mean" => self.mean = numbers::list(&text()?)?,
            "variance" => self.variance = numbers::list(&text()?)?,
            "clip" => self.clip = Some(parser.value()?.parse()?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The policy file of a state dict's actor.
    pub fn convert(&self, file: File<'_>) -> Outcome<Vec<u8>> {
        let mut memory;
        let saved = match self.algorithm {
            Some(algorithm) => {
                let activation = self.activation.unwrap_or(algorithm.sb3_activation());
                StateDict::new(file, algorithm, activation, self.normalization()?)?
            }
            None if *self == Self::default() => {
                let len =
                    StateDict::<f32>::memory_len_for(file).map_err(|error| match error.cause {
                        Cause::NotNoted(_) => format!("{error} (--algorithm; --help tells more)"),
                        _ => error.to_string(),
                    })?;
                memory = vec![0.0; len];
                StateDict::open(file, &mut memory)?
            }
            None => return Err("the other settings need --algorithm".into()),
        };
        let mut weights = vec![0.0; saved.actor().parameter_len()];
        if saved.is_discrete() {
            if !(self.low.is_empty() && self.high.is_empty()) {
                return Err("the actions are discrete, so --low and --high do not apply".into());
            }
            return Ok(onnx::policy_file(&saved.discrete_policy(&mut weights)?)?);
        }
        let (low, high);
        let bounds = if self.algorithm.is_none() {
            saved.bounds()?
        } else {
            low = bound("low", &self.low, saved.actions())?;
            high = bound("high", &self.high, saved.actions())?;
            Bounds::new(&low, &high)?
        };
        Ok(onnx::policy_file(&saved.policy(&mut weights, bounds)?)?)
    }

    fn normalization(&self) -> Outcome<Normalization<'_, f32>> {
        let (mean, variance) = (&self.mean, &self.variance);
        match (mean.is_empty(), variance.is_empty(), self.clip) {
            (true, true, None) => Ok(Normalization::None),
            (false, false, clip) => Ok(Normalization::VecNormalize {
                config: Config { clip_observation: clip.unwrap_or(10.0), ..Config::default() },
                observations: Statistics { mean, variance, count: 1.0 },
                returns: Statistics { mean: &[0.0], variance: &[1.0], count: 1.0 },
            }),
            _ => Err("normalising needs both --mean and --variance".into()),
        }
    }
}

fn bound(name: &str, given: &[f32], len: usize) -> Outcome<Vec<f32>> {
    match *given {
        [] => Err("with --algorithm, continuous actions need both --low and --high".into()),
        [value] => Ok(vec![value; len]),
        _ if given.len() == len => Ok(given.to_vec()),
        _ => Err(format!("--{name}: expected 1 or {len} numbers, found {}", given.len()).into()),
    }
}

fn choose<C: Copy>(text: &str, choices: &[C], name: fn(C) -> &'static str) -> Outcome<C> {
    let found = choices.iter().copied().find(|&choice| name(choice).eq_ignore_ascii_case(text));
    let names: Vec<_> = choices.iter().copied().map(name).collect();
    Ok(found.ok_or_else(|| format!("expected one of {}, found {text:?}", names.join(", ")))?)
}
