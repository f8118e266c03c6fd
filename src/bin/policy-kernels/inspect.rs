//! `policy-kernels inspect`.

use std::fmt::Display;
use std::io::{self, Write};

use policy_kernels::Real;
use policy_kernels::formats::PolicyFile;
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Layer;
use policy_kernels::policy::{Continuous, Head, Policy};

use super::files::{AnyPolicy, Contents};
use super::{Outcome, arguments};

const HELP: &str = "\
usage: policy-kernels inspect FILE

Checks a policy file, and prints its scaling, layers and head, and the flash and RAM that it needs.
Flash is the file itself, without the code. RAM is the buffers that acting needs, without the stack.";

pub fn run(parser: lexopt::Parser) -> Outcome {
    let Some([path]) = arguments::parse(parser, HELP, |_, _| Ok(false))? else { return Ok(()) };
    match Contents::read(&path)?.policy()? {
        AnyPolicy::F32(file) => describe(&mut io::stdout(), &file),
        AnyPolicy::F64(file) => describe(&mut io::stdout(), &file),
    }
}

pub fn describe<T: Real + Display + Into<f64>>(
    out: &mut impl Write,
    file: &PolicyFile<'_, T>,
) -> Outcome {
    let policy = file.policy();
    let is_unclipped =
        |[.., low, high]: [T; 4]| low.into().is_infinite() && high.into().is_infinite();
    let scaling = match policy.scaling() {
        None if policy.integer().is_some() => "quantised",
        None => "not scaled",
        Some(scaling) if scaling.columns().all(is_unclipped) => "scaled",
        Some(_) => "scaled and clipped",
    };
    writeln!(out, "observation  {}, {scaling}", policy.observation_len())?;
    let mut width = policy.observation_len();
    for (number, layer) in (1..).zip(policy.network().layers()) {
        let (outputs, parameters) = (layer.outputs(width), layer.parameter_len(width));
        let name = format!("{} {width} -> {outputs}{}", kind(layer), activation(layer));
        writeln!(out, "layer {number:<6} {name:<36} {parameters:>8} parameters")?;
        width = outputs;
    }
    writeln!(out, "action       {}", head(policy))?;
    if let Some(integer) = policy.integer() {
        let bits = brief(&integer.weight_bits().filter(|&bits| bits > 0).collect::<Vec<_>>());
        writeln!(
            out,
            "parameters   {}, with weights of {bits} bits",
            policy.network().parameter_len()
        )?;
        let seen: Vec<_> =
            integer.observation_formats().map(|format| format.fraction_bits).collect();
        let done: Vec<_> = integer.action_formats().map(|format| format.fraction_bits).collect();
        writeln!(
            out,
            "fixed point  {} fraction bits in an observation, {} in an action",
            brief(&seen),
            brief(&done)
        )?;
    } else {
        writeln!(out, "parameters   {} of f{}", policy.weights().len(), 8 * size_of::<T>())?;
    }
    if let Some((residual, bounds)) = policy.residual() {
        let (parameters, correction) = (residual.weights().len(), head(&residual));
        let (low, high) = (brief(bounds.low()), brief(bounds.high()));
        writeln!(out, "residual     {correction}, from {parameters} more parameters")?;
        writeln!(out, "their sum    between {low} and {high}")?;
    }
    writeln!(out, "flash        {} bytes", file.byte_len())?;
    let ends = policy.observation_len() + policy.action_len();
    let lens = [policy.scratch_len(), policy.state_len(), ends];
    let [scratch, state, ends] = lens.map(|len| len * size_of::<T>());
    Ok(writeln!(
        out,
        "RAM          {} bytes: {scratch} scratch, {state} state, {ends} observation and action",
        scratch + state + ends
    )?)
}

fn kind(layer: Layer) -> &'static str {
    match layer {
        Layer::Dense { .. } => "dense",
        Layer::Norm { .. } => "layer norm",
        Layer::Activate(_) => "activation",
        Layer::Gru { .. } => "GRU",
        Layer::Lstm { .. } => "LSTM",
        _ => "other",
    }
}

fn activation(layer: Layer) -> String {
    match layer.activation() {
        Activation::Identity => String::new(),
        leaky @ Activation::LeakyRelu(slope) => format!(", {} {slope}", leaky.name()),
        other => format!(", {}", other.name()),
    }
}

fn head<T: Real + Display>(policy: &Policy<'_, T>) -> String {
    let mut steps = vec![policy.action_len().to_string()];
    steps.extend(policy.mean_limit().map(|limit| format!("clamped at {limit}")));
    match policy.head() {
        Head::Plain => steps.push(policy.integer().map_or("not clipped".into(), |integer| {
            let real = |fixed: i32, bits: i32| (f64::from(fixed) / 2_f64.powi(bits)) as f32;
            let ends = integer.action_formats().map(|format| {
                (real(format.low, format.fraction_bits), real(format.high, format.fraction_bits))
            });
            let (low, high): (Vec<_>, Vec<_>) = ends.unzip();
            format!("between {} and {}", brief(&low), brief(&high))
        })),
        Head::Discrete => {
            steps.push(format!("the index of the best of {}", policy.network().outputs))
        }
        Head::Continuous(head) => {
            let verb = if let Continuous::Squashed(_) = head { "squashed" } else { "clipped" };
            let (low, high) = (brief(head.bounds().low()), brief(head.bounds().high()));
            steps.push(format!("{verb} between {low} and {high}"));
        }
    }
    let rescale = policy.rescale().map(|parts| parts.map(brief));
    steps.extend(rescale.map(|[scale, offset]| format!("times {scale} plus {offset}")));
    steps.join(", ")
}

/// One number if all are the same, or else the list.
fn brief<T: PartialEq + Display>(values: &[T]) -> String {
    match values {
        [first, rest @ ..] if rest.iter().all(|value| value == first) => first.to_string(),
        _ => format!("[{}]", values.iter().map(T::to_string).collect::<Vec<_>>().join(" ")),
    }
}
