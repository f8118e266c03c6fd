//! Scores Pendulum rollouts by how well they match a demonstration, without the task's own reward.

mod common;

use std::process::ExitCode;

use common::{Outcome, Random};
use policy_kernels::envs::Pendulum;
use policy_kernels::random;
use policy_kernels::sinkhorn::{Imitation, Sinkhorn, cost};
use rand_core::SeedableRng;

const STEPS: usize = 120;

/// A torque from an observation.
type Controller = fn([f32; 3], &mut Random) -> f32;

/// Pumps energy in until the pendulum nears the top, then balances it.
fn expert([cos, sin, speed]: [f32; 3], _: &mut Random) -> f32 {
    let missing_energy = 15.0 * (1.0 - cos) - 0.5 * speed * speed;
    if cos > 0.9 { -10.0 * sin - 2.0 * speed } else { missing_energy * speed.signum() }
}

/// The observations of one rollout from near the bottom, and the return that the task would give.
fn roll_out(controller: Controller, rng: &mut Random) -> Outcome<(Vec<f32>, f32)> {
    let mut pendulum = Pendulum { angle: random::uniform(2.7, 3.1, rng), ..Pendulum::default() };
    let (mut observations, mut total) = (Vec::new(), 0.0);
    for _ in 0..STEPS {
        let step = pendulum.step(controller(pendulum.observation(), rng))?;
        let [cos, sin, speed] = step.observation;
        observations.extend([cos, sin, speed / 8.0]);
        total += step.reward;
    }
    Ok((observations, total))
}

/// Each character covers 6 steps of the rollout, down, and 2 of the demonstration, across.
fn draw(plan: &[f32]) {
    println!("┌{}┐", "─".repeat(STEPS / 2));
    for band in plan.chunks(6 * STEPS) {
        let shade = |column: usize| {
            let mass: f32 = band.chunks(STEPS).flat_map(|row| &row[2 * column..][..2]).sum();
            [' ', '░', '▒', '▓', '█'][((mass * STEPS as f32 / 2.0).sqrt() * 5.0).min(4.0) as usize]
        };
        println!("│{}│", (0..STEPS / 2).map(shade).collect::<String>());
    }
    println!("└{}┘", "─".repeat(STEPS / 2));
}

fn main() -> ExitCode {
    common::report(|| {
        let rollouts: [(&str, bool, Controller); 5] = [
            ("expert", true, expert),
            ("noisy expert", true, |seen, rng| expert(seen, rng) + random::uniform(-1.5, 1.5, rng)),
            ("spinning", false, |[_, _, speed], _| 2.0 * speed.signum()),
            ("random", false, |_, rng| random::uniform(-2.0, 2.0, rng)),
            ("idle", false, |_, _| 0.0),
        ];
        let mut rng = Random::seed_from_u64(0);
        let (demonstration, _) = roll_out(expert, &mut rng)?;
        let mut solver = Box::new(Sinkhorn::<f32, STEPS, STEPS>::new());
        let (mut costs, mut rewards) = (vec![0.0; STEPS * STEPS], [0.0; STEPS]);
        let (mut worst_good, mut best_poor, mut table) =
            (f32::INFINITY, f32::NEG_INFINITY, String::new());

        for (index, (name, good, controller)) in rollouts.into_iter().enumerate() {
            let (observations, task_return) = roll_out(controller, &mut rng)?;
            cost::cosine(&mut costs, &observations, &demonstration, 3)?;
            let solution = solver.imitation_rewards(&mut rewards, &costs, &Imitation::default())?;
            let score: f32 = rewards.iter().sum();
            table += &format!("{name:14}{score:9.3}{task_return:13.0}{:8}\n", solution.passes());
            if good {
                worst_good = worst_good.min(score)
            } else {
                best_poor = best_poor.max(score)
            }
            if index == 0 {
                println!(
                    "The plan from the {name}'s steps (down) to the demonstration's (across):"
                );
                solution.plan(&mut costs)?;
                draw(&costs);
            }
        }
        println!("\nrollout           score  task return  passes\n{table}");
        if worst_good <= best_poor {
            return Err("a poor rollout scored as well as a good one".into());
        }
        println!("Every good rollout scores above every poor one.");
        Ok(())
    })
}
