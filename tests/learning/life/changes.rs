//! A lasting change is no glitch, and neither is a rare true reward.

use policy_kernels::learn::{DqnConfig, Outcome, PpoConfig, SacConfig, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Hidden;
use rand::RngExt;

use super::TRAINED;
use super::glitches::{spread_after, wave};
use super::recipes::Setup;
use super::robot::{Robot, Tick, Units, World};
use crate::support::agents::{KINDS, agent, train};
use crate::support::{Random, assert_close, rng};

#[test]
fn statistics_follow_a_lasting_change() {
    let expect = |readings: &mut dyn Iterator<Item = f32>, mean: f32, deviation: f32| {
        let found = spread_after(readings);
        assert_close(&[(found[0] - mean) / deviation, found[1] / deviation], &[0.0, 1.0], 0.03);
    };
    // A constant starts to move, and a level shifts, by a little or a lot.
    expect(&mut wave(20_000, 7.0, 0.0).chain(wave(300, 7.0, 500.0)), 7.0, 500.0);
    expect(&mut wave(20_000, 0.0, 3.0).chain(wave(300, 50.0, 3.0)), 50.0, 3.0);
    expect(&mut wave(20_000, 0.0, 3.0).chain(wave(300, -1e4, 3.0)), -1e4, 3.0);
    // A flag is rare, and no glitch.
    let flags = (1..=50_000).map(|step| f32::from(step % 5_000 == 0));
    expect(&mut flags.into_iter(), 2e-4, 2e-4_f32.sqrt());
    // A robot falls over, and the old statistics are back as soon as it stands again.
    let fall = wave(20_000, -1.0, 0.02).chain(wave(500, 0.0, 0.05));
    expect(&mut fall.chain(wave(5, -1.0, 0.02)), -1.0, 0.02);
    // A setpoint that keeps changing is a signal, and its levels must stay apart.
    let levels = (0..400).flat_map(|turn| wave(500, if turn % 2 == 0 { 0.0 } else { 1e3 }, 1.0));
    expect(&mut levels.into_iter(), 500.0, 500.0);
}

#[test]
fn a_raw_channel_or_a_reward_that_grows_for_good_is_soon_learned_from() {
    for kind in KINDS {
        let shape = Shape::new(3, 2, Hidden::new(&[8], Activation::Relu), 5);
        let (mut agent, rng) = (agent::<f32>(kind, shape, None, 0), &mut rng(1));
        train(&mut *agent, 3, 200, rng);
        let [soon, later] = [(); 2].map(|()| {
            for swing in wave(300, 0.0, 60.0) {
                let (reward, next_observation) = (5e3 + swing, &[0.0, swing, 0.0]);
                let outcome =
                    Outcome { reward, next_observation, terminated: false, truncated: false };
                agent.live(next_observation, outcome, rng).and_then(|()| agent.learn(rng)).unwrap();
            }
            agent.model().glitches()
        });
        assert!(soon == later && soon.left_out > 0 && soon.rewards <= 100, "{kind}: {soon:?}");
    }
}

#[test]
#[ignore = "trains"]
fn a_channel_that_starts_to_move_is_learned() {
    let cases: [(_, Units); 2] = [(true, |seen| seen[2] *= 500.0), (false, |seen| _ = seen)];
    for (normalize, units) in cases {
        let mut robot = Setup { normalize, ..Setup::default() }.sac();
        robot.units = |seen| seen[2] = 0.0;
        assert!(robot.run(3_000).score() < -600.0);
        robot.units = units;
        assert!(robot.run(40_000).score() > TRAINED, "{normalize}");
        assert_eq!(robot.errors, []);
    }
}

#[test]
#[ignore = "trains"]
fn a_level_that_shifts_for_good_is_learned() {
    let shifts: [Units; 2] = [|seen| seen[2] += 50.0, |seen| seen[2] += 1e4];
    for shift in shifts {
        let mut robot = Setup { normalize: true, ..Setup::default() }.sac();
        robot.run(Setup::SAC_STEPS).units = shift;
        assert!(robot.score() < -600.0);
        assert!(robot.run(15_000).score() > TRAINED);
        assert_eq!(robot.errors, []);
    }
}

/// One step in 300 shows an offer. Taking it, by an action above 0.5, costs 100 and pays 1,000 a step
/// later. That action costs 1 at any other time. A learner that clips its rewards sees no gain.
#[derive(Clone)]
pub struct Offers {
    state: [f32; 2],
    steps: u32,
    rng: Random,
}

impl Offers {
    /// The return of the best policy, in an episode of 1,000 steps.
    const BEST: f32 = 3_000.0;

    pub fn new() -> Self {
        Self { state: [0.0; 2], steps: 0, rng: rng(3) }
    }
}

impl World for Offers {
    fn reset(&mut self, _: &mut Random) -> Vec<f32> {
        (self.state, self.steps) = ([0.0; 2], 0);
        self.state.into()
    }

    fn step(&mut self, action: f32) -> Tick {
        let ([offered, owed], takes) = (self.state, f32::from(action > 0.5));
        let reward = 1_000.0 * owed - takes * (1.0 + 99.0 * offered);
        self.state = [self.rng.random_ratio(1, 300).into(), offered * takes];
        self.steps += 1;
        let (observation, truncated) = (self.state.into(), self.steps == 1_000);
        Tick { observation, reward, score: reward, terminated: false, truncated }
    }

    fn copy(&self) -> Box<dyn World> {
        Box::new(Self::new())
    }
}

#[test]
#[ignore = "trains"]
fn a_rare_large_reward_is_learned() {
    let learns = |name: &str, mut robot: Robot, steps| {
        let mut scores = [(); 3].map(|()| robot.run(steps).score());
        scores.sort_by(f32::total_cmp);
        let score = scores[1];
        println!("{name}: {score}, {:?}", robot.agent.model().glitches());
        assert!(score > 0.8 * Offers::BEST && robot.errors.is_empty(), "{name}: {score}");
    };
    for normalize in [false, true] {
        let (setup, gamma) = (Setup { normalize, ..Setup::default() }, 0.9);
        learns(
            "SAC",
            setup.sac_on(Offers::new(), 2, SacConfig { gamma, ..Default::default() }),
            20_000,
        );
        learns(
            "DQN",
            setup.dqn_on(Offers::new(), 2, DqnConfig { gamma, ..Default::default() }),
            20_000,
        );
        learns(
            "PPO",
            setup.ppo_on(Offers::new(), 2, PpoConfig { gamma, ..Default::default() }, 2_000),
            70_000,
        );
    }
}
