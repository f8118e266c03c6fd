//! `policy-kernels act`.

use std::fmt::Display;
use std::io::{self, Write};
use std::str::FromStr;

use policy_kernels::Real;
use policy_kernels::policy::Policy;

use super::files::{AnyPolicy, Contents};
use super::{Outcome, arguments, numbers};

const HELP: &str = "\
usage: policy-kernels act FILE < observations

Runs a policy file. Reads an observation a line, and prints the action for each as it arrives.
Numbers have spaces or commas between them, and blank lines are skipped. A discrete action is
its index. Recurrent state starts at zero, and carries from line to line.";

pub fn run(parser: lexopt::Parser) -> Outcome {
    let Some([path]) = arguments::parse(parser, HELP, |_, _| Ok(false))? else { return Ok(()) };
    match Contents::read(&path)?.policy()? {
        AnyPolicy::F32(file) => answer_lines(file.policy()),
        AnyPolicy::F64(file) => answer_lines(file.policy()),
    }
}

fn answer_lines<T: Real + FromStr + Display>(policy: &Policy<'_, T>) -> Outcome {
    let [mut action, mut state, mut scratch] =
        [policy.action_len(), policy.state_len(), policy.scratch_len()]
            .map(|len| vec![T::zero(); len]);
    let mut answer = |line: String| -> Outcome<Option<String>> {
        let observation = numbers::list(&line)?;
        if observation.is_empty() {
            return Ok(None);
        }
        policy.act_with_state(&mut action, &observation, &mut state, &mut scratch)?;
        Ok(Some(action.iter().map(T::to_string).collect::<Vec<_>>().join(" ")))
    };
    let mut output = io::stdout().lock();
    for (number, line) in (1_u64..).zip(numbers::lines(io::stdin().lock())) {
        let answered = line.and_then(&mut answer);
        if let Some(action) = answered.map_err(|error| format!("line {number}: {error}"))? {
            writeln!(output, "{action}")?;
            output.flush()?;
        }
    }
    Ok(())
}
