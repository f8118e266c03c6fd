//! What the examples share: their arguments, training and scoring on the two tasks, and a chart.

#![allow(dead_code, reason = "each example uses its own part")]

use std::ffi::OsString;

use lexopt::prelude::*;
use policy_kernels::Error;
use policy_kernels::envs::{CartPole, Pendulum};
use policy_kernels::learn::Sac;
use policy_kernels::replay::{Action, Replay};
pub use rand_xoshiro::Xoshiro128PlusPlus as Random;

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Runs `main`, and reports its error as a sentence.
pub fn report(main: impl FnOnce() -> Outcome) -> std::process::ExitCode {
    main().map_or_else(
        |error| {
            eprintln!("error: {error}");
            std::process::ExitCode::FAILURE
        },
        |()| std::process::ExitCode::SUCCESS,
    )
}

/// Passes each option's name to `take`, which returns whether it knows it. A bare value has no name.
pub fn parse_arguments(
    usage: &str,
    mut take: impl FnMut(&str, &mut dyn FnMut() -> Outcome<OsString>) -> Outcome<bool>,
) -> Outcome {
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        let known = match argument.clone() {
            Short('h') | Long("help") => {
                println!("usage: {usage}");
                std::process::exit(0);
            }
            Short(_) => Err(argument.unexpected()),
            Value(value) => {
                take("", &mut || Ok(value.clone()))?.then_some(()).ok_or(Value(value).unexpected())
            }
            Long(name) => {
                let name = name.to_owned();
                let known = take(&name, &mut || Ok(parser.value()?))
                    .map_err(|error| format!("--{name}: {error}"))?;
                known.then_some(()).ok_or(Long(&name).unexpected())
            }
        };
        known.map_err(|error| format!("{error}\nusage: {usage}"))?;
    }
    Ok(())
}

/// Trains on `pendulum` for some episodes with an empty replay buffer, and gives their returns.
pub fn practice(
    sac: &mut Sac<'_, f32>,
    mut pendulum: Pendulum<f32>,
    episodes: usize,
    rng: &mut Random,
) -> Result<Vec<f32>, Error> {
    let shape =
        policy_kernels::replay::Shape { transitions: 200 * episodes, observations: 3, actions: 1 };
    let mut memory = vec![0.0; Replay::<f32>::memory_len(shape)];
    let (mut replay, mut torque, mut returns) =
        (Replay::new(&mut memory, shape)?, [0.0], vec![0.0; episodes]);
    for earned in &mut returns {
        let mut observation = pendulum.reset(rng);
        for _ in 0..Pendulum::<f32>::STEPS {
            sac.explore(&mut torque, &observation, rng)?;
            let step = pendulum.step(torque[0])?;
            sac.store(&mut replay, step.after(&observation, Action::Continuous(&torque)))?;
            // Learning from the first few transitions alone would spoil a good start.
            if replay.len() >= 200 {
                sac.update(&mut replay, rng)?;
            }
            (observation, *earned) = (step.observation, *earned + step.reward);
        }
    }
    Ok(returns)
}

/// The mean return of `act` over fresh episodes of `pendulum`.
pub fn mean_return(
    mut pendulum: Pendulum<f32>,
    episodes: u32,
    rng: &mut Random,
    mut act: impl FnMut(&mut [f32], &[f32]) -> Result<(), Error>,
) -> Result<f32, Error> {
    let (mut total, mut torque) = (0.0, [0.0]);
    for _ in 0..episodes {
        let mut observation = pendulum.reset(rng);
        for _ in 0..Pendulum::<f32>::STEPS {
            act(&mut torque, &observation)?;
            let step = pendulum.step(torque[0])?;
            (observation, total) = (step.observation, total + f64::from(step.reward));
        }
    }
    Ok((total / f64::from(episodes)) as f32)
}

/// Runs CartPole for so many steps, and gives each episode's return. `step` gets the share of them that
/// remains, and says whether the episode has ended.
pub fn balance(
    steps: usize,
    rng: &mut Random,
    mut step: impl FnMut(&mut CartPole<f32>, f32, &mut Random) -> Result<bool, Error>,
) -> Result<Vec<f32>, Error> {
    let (mut cart, mut returns) = (CartPole::default(), Vec::new());
    cart.reset(rng);
    for count in 0..steps {
        if step(&mut cart, 1.0 - count as f32 / steps as f32, rng)? {
            returns.push(cart.steps as f32);
            cart.reset(rng);
        }
    }
    Ok(returns)
}

/// The mean return of `act` over 100 fresh episodes of CartPole.
pub fn mean_balance(
    rng: &mut Random,
    mut act: impl FnMut(&[f32]) -> Result<usize, Error>,
) -> Result<f32, Error> {
    let (mut cart, mut total) = (CartPole::default(), 0);
    for _ in 0..100 {
        cart.reset(rng);
        while !cart.step(act(&cart.state)?)?.is_last() {}
        total += cart.steps;
    }
    Ok(total as f32 / 100.0)
}

/// Draws each episode's return, or the mean of a few where there are many.
pub fn print_curve(returns: &[f32]) {
    const HEIGHT: usize = 12;
    const WIDTH: usize = 64;
    let groups = returns.chunks(returns.len().div_ceil(WIDTH).max(1));
    let points: Vec<f32> =
        groups.map(|group| group.iter().sum::<f32>() / group.len() as f32).collect();
    let low = points.iter().copied().fold(f32::INFINITY, f32::min);
    let high = points.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let step = (high - low).max(1e-3) / (HEIGHT - 1) as f32;
    println!("\n return");
    for level in (0..HEIGHT).rev() {
        let mark = |&point: &f32| {
            if ((point - low) / step).round() as usize == level { '●' } else { ' ' }
        };
        let line: String = points.iter().map(mark).collect();
        println!("{:7.0} ┤{}", low + step * level as f32, line.trim_end());
    }
    println!("        └{} {} episodes\n", "─".repeat(points.len()), returns.len());
}
