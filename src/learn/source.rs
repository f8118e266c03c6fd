//! Writing a policy as Rust source, for firmware to keep in flash.

use core::fmt::{self, Display, Formatter};

use super::{Continuous, Discrete, Policy};
use crate::Real;
use crate::memory::Rows;

impl<T: Real> Policy<'_, T, Continuous<'_, T>> {
    /// The whole policy as Rust source for `include!`. It defines `policy()`, whose numbers are all
    /// static, and the constants `OBSERVATIONS`, `ACTIONS` and `SCRATCH_LEN`.
    #[must_use]
    pub fn rust_source(&self) -> impl Display {
        Source { policy: self, head: Some(self.actions) }
    }
}

impl<T: Real> Policy<'_, T, Discrete> {
    /// The whole policy as Rust source for `include!`. It defines `policy()`, whose numbers are all
    /// static, and the constants `OBSERVATIONS`, `ACTIONS` and `SCRATCH_LEN`.
    #[must_use]
    pub fn rust_source(&self) -> impl Display {
        Source { policy: self, head: None }
    }
}

struct Source<'a, T, Actions> {
    policy: &'a Policy<'a, T, Actions>,
    /// `None` for discrete actions.
    head: Option<Continuous<'a, T>>,
}

impl<T: Real, Actions> Display for Source<'_, T, Actions> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // Every field is named, so that a new one cannot be left out of the source.
        let Policy { network, weights, actions: _, scaling, mean_limit } = self.policy;
        let (real, learn) = (real::<T>(), "::policy_kernels::learn");
        let actions = self.head.map_or(network.outputs, |head| head.bounds().low().len());
        writeln!(f, "// A policy, as `Policy::rust_source` wrote it.")?;
        for (doc, name, value) in [
            ("The number of values in an observation", "OBSERVATIONS", network.inputs),
            ("The number of values in an action, or of discrete actions", "ACTIONS", actions),
            ("The length of the scratch memory for `act`", "SCRATCH_LEN", network.acting_len()),
        ] {
            writeln!(f, "/// {doc}.\n#[allow(dead_code)]\npub const {name}: usize = {value};")?;
        }

        writeln!(f, "/// The policy. Its numbers are static, so they stay in flash.")?;
        writeln!(f, "#[allow(unused_imports, clippy::approx_constant)]")?;
        write!(f, "pub fn policy() -> Result<{learn}::Policy<'static, {real}, {learn}::")?;
        match self.head {
            Some(_) => write!(f, "Continuous<'static, {real}>")?,
            None => write!(f, "Discrete")?,
        }
        writeln!(f, ">, ::policy_kernels::Error> {{")?;
        writeln!(f, "    use ::policy_kernels::{{learn, linalg, nn, normalizer}};")?;
        writeln!(f, "    static WEIGHTS: [{real}; {}] = {};", weights.len(), List(weights))?;
        let (widths, activation) = (network.hidden.widths, network.hidden.activation);
        writeln!(
            f,
            "    let hidden = nn::Hidden::new(&{widths:?}, linalg::Activation::{activation:?});"
        )?;
        writeln!(f, "    let network = nn::Mlp::new(OBSERVATIONS, hidden, {});", network.outputs)?;
        match self.head {
            Some(head) => {
                let (kind, bounds) = match head {
                    Continuous::Squashed(bounds) => ("Squashed", bounds),
                    Continuous::Clipped(bounds) => ("Clipped", bounds),
                };
                let (low, high) = (List(bounds.low()), List(bounds.high()));
                writeln!(f, "    let bounds = learn::Bounds::new(&{low}, &{high})?;")?;
                writeln!(f, "    let actions = learn::Continuous::{kind}(bounds);")?;
            }
            None => writeln!(f, "    let actions = learn::Discrete;")?,
        }
        match scaling.map(|scaling| scaling.parts()) {
            Some(([mean, variance], [epsilon, clip])) => {
                let (mean, variance) = (List(mean), List(variance));
                let (epsilon, clip) = (Literal(epsilon), Literal(clip));
                writeln!(f, "    let (mean, variance) = (&{mean}, &{variance});")?;
                writeln!(
                    f,
                    "    let statistics = normalizer::Statistics {{ mean, variance, count: 1.0 }};"
                )?;
                writeln!(f, "    let (epsilon, clip_observation) = ({epsilon}, {clip});")?;
                writeln!(
                    f,
                    "    let config = normalizer::Config {{ epsilon, clip_observation, ..Default::default() }};"
                )?;
                writeln!(f, "    let scaling = normalizer::Scaling::new(statistics, &config)?;")?;
            }
            None => writeln!(f, "    let scaling = None;")?,
        }
        write!(f, "    learn::Policy::new(network, &WEIGHTS, actions, scaling)")?;
        if let Some(limit) = *mean_limit {
            write!(f, "?.with_mean_limit({})", Literal(limit))?;
        }
        writeln!(f, "\n}}")
    }
}

fn real<T: Real>() -> &'static str {
    if T::IS_F32 { "f32" } else { "f64" }
}

/// A number as Rust reads it back exactly.
struct Literal<T>(T);

impl<T: Real> Display for Literal<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let constant = match self.0 {
            value if value.is_finite() => return write!(f, "{value:?}"),
            value if value > T::ZERO => "INFINITY",
            value if value < T::ZERO => "NEG_INFINITY",
            _ => "NAN",
        };
        write!(f, "{}::{constant}", real::<T>())
    }
}

/// An array, with a few numbers to a line.
struct List<'a, T>(&'a [T]);

impl<T: Real> Display for List<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("[")?;
        for row in self.0.rows(6) {
            f.write_str("\n       ")?;
            row.iter().try_for_each(|&value| write!(f, " {},", Literal(value)))?;
        }
        f.write_str("\n    ]")
    }
}
