//! What the examples share: the random generator, scoring a policy, and a chart for the terminal.

#![allow(dead_code, reason = "each example uses its own part")]

use policy_kernels::Error;
use policy_kernels::envs::Pendulum;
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
