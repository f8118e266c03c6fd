//! The adapter: its gate, its limit, its handles and its files.
//!
//! The gate goes by returns alone, so most of these tests pay whatever suits the episode's role.

use policy_kernels::learn::{
    Adapter, AdapterConfig, Bounds, Change, Continuous, Discrete, Link, Outcome, Policy, Role,
    Shape,
};
use policy_kernels::linalg::Activation::{Identity, Relu};
use policy_kernels::nn::{Hidden, Layer, Network};
use policy_kernels::replay::Replay;

use crate::support::agents::memory;
use crate::support::{Random, assert_refused, rng};

const SHAPE: Shape = Shape { actor: SMALL, critic: SMALL, batch: 2, ..Adapter::<f32>::shape(2, 1) };
const SMALL: Hidden = Hidden::new(&[4], Relu);
const LINEAR: Network = Network::new(2, &[Layer::dense(1, Identity)]);
const RECURRENT: Network = Network::new(2, &[Layer::Gru { size: 2 }, Layer::dense(1, Identity)]);
const SEEN: [[f32; 2]; 3] = [[0.3, -0.5], [-0.7, 0.2], [0.1, 0.9]];

fn bounds() -> Bounds<'static, f32> {
    Bounds::new(&[-2.0], &[2.0]).unwrap()
}

fn original(network: Network<'static>, scale: f32) -> Policy<'static, f32> {
    let weights = (0..network.parameter_len()).map(|index| scale * (1.0 + index as f32).sin());
    let head = Continuous::Clipped(bounds()).into();
    Policy::new(network, weights.collect::<Vec<_>>().leak(), head, None).unwrap()
}

struct Rig {
    adapter: Adapter<'static, f32>,
    replay: Replay<'static, f32>,
    rng: Random,
}

impl Rig {
    fn new(original: &Policy<'static, f32>, limit: f32) -> Self {
        let needs = original.state_len() + original.scratch_len();
        let (memory_len, mut rng) = (Adapter::<f32>::memory_len(&SHAPE, needs), rng(0));
        let config = AdapterConfig { round_steps: 2, actor_rate: 0.01, ..Default::default() };
        let adapter =
            Adapter::new(memory(memory_len), original, SHAPE, bounds(), limit, config, &mut rng);
        let replay = Replay::new(memory(2_000), SHAPE.replay(64)).unwrap();
        Self { adapter: adapter.unwrap(), replay, rng }
    }

    /// One that has measured its original at 100, and whose actor has begun to move.
    fn warm(original: &Policy<'static, f32>, limit: f32) -> Self {
        let mut rig = Self::new(original, limit);
        rig.run(6, |_| 100.0);
        rig.learn(1_600);
        rig
    }

    fn learn(&mut self, updates: usize) {
        for _ in 0..updates {
            self.adapter.update(&mut self.replay, &mut self.rng).unwrap();
        }
    }

    /// An episode of two steps, and its actions.
    fn episode(&mut self, pay: impl Fn(Role) -> f32) -> (Role, [f32; 2]) {
        let actions = [0, 1].map(|step| {
            let mut action = [0.0];
            self.adapter.explore(&mut action, &SEEN[step], &mut self.rng).unwrap();
            let outcome = outcome(step, 0.5 * pay(self.adapter.role()));
            self.adapter.store(&mut self.replay, outcome).unwrap();
            action[0]
        });
        (self.adapter.role(), actions)
    }

    /// The initial of each episode's role.
    fn run(&mut self, episodes: usize, pay: impl Fn(Role) -> f32) -> String {
        (0..episodes).map(|_| format!("{:?}", self.episode(&pay).0).remove(0)).collect()
    }

    /// Lets trials earn `earned`, and all else `usual`, until one is promoted.
    fn promote(&mut self, usual: f32, earned: f32) {
        self.learn(20);
        for _ in 0..20 {
            self.episode(|role| if role == Role::Trial { earned } else { usual });
            if self.adapter.live_returns().mean == earned {
                return;
            }
        }
        panic!("nothing was promoted");
    }

    fn live(&self) -> [f32; 2] {
        actions_of(&self.adapter.policy().unwrap())
    }

    fn changes(&self) -> Vec<Change> {
        self.adapter.decisions().map(|decision| decision.change).collect()
    }
}

fn outcome(step: usize, reward: f32) -> Outcome<'static, f32> {
    Outcome { reward, next_observation: &SEEN[step + 1], terminated: false, truncated: step == 1 }
}

fn actions_of(policy: &Policy<'_, f32>) -> [f32; 2] {
    let (mut state, mut action) = (vec![0.0; policy.state_len()], [0.0]);
    [0, 1].map(|step| {
        let scratch = memory(policy.scratch_len());
        policy.act_with_state(&mut action, &SEEN[step], &mut state, scratch).unwrap();
        action[0]
    })
}

#[test]
fn live_episodes_are_exactly_the_originals_until_a_promotion() {
    // The third one's first action lies outside of the machine's bounds.
    let wide = Policy::new(LINEAR, &[4.0, -4.0, 2.5], ().into(), None).unwrap();
    for original in [original(LINEAR, 1.0), original(RECURRENT, 1.0), wide] {
        let (mut rig, mut roles) = (Rig::warm(&original, 1.0), Vec::new());
        for _ in 0..24 {
            let (role, actions) = rig.episode(|_| 100.0);
            roles.push((role, actions == actions_of(&original)));
        }
        let expected = [(Role::Live, true), (Role::Explore, false), (Role::Trial, false)];
        assert!(expected.iter().all(|seen| roles.contains(seen)), "{roles:?}");
        assert!(!roles.contains(&(Role::Live, false)));
        assert_eq!((rig.live(), rig.changes()), (actions_of(&original), vec![]));
    }
}

#[test]
fn a_candidate_goes_live_as_it_was_tried() {
    let mut rig = Rig::warm(&original(RECURRENT, 1.0), 1.0);
    let pay = |role| if role == Role::Trial { 150.0 } else { 100.0 };
    assert_eq!(rig.run(1, pay), "E");
    let tried = [(); 3].map(|()| {
        rig.learn(10);
        assert_eq!(rig.changes(), []);
        rig.episode(pay)
    });
    assert_eq!(tried, [(Role::Trial, rig.live()); 3]);
    assert_eq!(rig.episode(|_| 150.0), (Role::Live, tried[0].1));
    let decision = rig.adapter.decisions().next().unwrap();
    assert_eq!((decision.change, decision.episode), (Change::Promoted, 10));
    assert_eq!((decision.before.mean, decision.before.episodes), (100.0, 3));
    assert_eq!((decision.after.mean, decision.after.episodes), (150.0, 3));
    assert_eq!(rig.adapter.original_returns(), decision.before);
}

#[test]
fn neither_a_tiny_gain_nor_one_wild_return_is_evidence() {
    let mut rig = Rig::warm(&original(LINEAR, 1.0), 1.0);
    rig.run(40, |role| if role == Role::Trial { 100.5 } else { 100.0 });
    while rig.run(1, |_| 100.0) != "E" {}
    assert_eq!(rig.run(1, |_| 65_535.0), "T");
    rig.run(20, |_| 100.0);
    assert_eq!(rig.changes(), []);
}

#[test]
fn failures_are_paid_for_in_live_episodes() {
    let mut rig = Rig::warm(&original(LINEAR, 1.0), 1.0);
    let roles = rig.run(60, |role| if role == Role::Live { 100.0 } else { 0.0 });
    let failures = |ten: &[u8]| ten.iter().filter(|&&role| role != b'L').count();
    assert!(roles.as_bytes().windows(10).all(|ten| (1..=2).contains(&failures(ten))), "{roles}");
}

#[test]
fn a_trial_that_is_broken_off_or_has_a_gap_fails() {
    let spoilers: [fn(&mut Rig); 2] = [|rig| rig.adapter.cut(), |rig| _ = rig.episode(|_| 900.0)];
    for spoil in spoilers {
        let mut rig = Rig::warm(&original(LINEAR, 1.0), 1.0);
        assert_eq!(rig.run(3, |_| 900.0), "ETT");
        rig.adapter.explore(&mut [0.0], &SEEN[0], &mut rig.rng).unwrap();
        spoil(&mut rig);
        assert_eq!((rig.run(9, |_| 100.0), rig.changes()), ("LLLLLLLLE".into(), vec![]));
    }
}

#[test]
fn a_policy_that_turns_out_worse_is_rolled_back() {
    let original = original(LINEAR, 1.0);
    let mut rig = Rig::warm(&original, 1.0);
    rig.promote(100.0, 150.0);
    let first = rig.live();
    rig.promote(150.0, 200.0);
    assert_ne!(rig.live(), first);
    rig.run(1, |_| -50.0);
    assert_eq!((rig.live(), rig.changes()[2]), (first, Change::RolledBack));
    assert_eq!(rig.run(3, |_| 90.0), "LLL");
    assert_eq!((rig.live(), rig.changes()[3]), (actions_of(&original), Change::RolledBack));
    rig.run(9, |_| -500.0);
    assert_eq!(rig.changes().len(), 4);
}

#[test]
fn the_original_comes_back_even_in_mid_trial() {
    let original = original(LINEAR, 1.0);
    let (mut rig, mut action) = (Rig::warm(&original, 1.0), [0.0]);
    rig.promote(100.0, 150.0);
    while rig.run(1, |_| 150.0) != "E" {}
    rig.adapter.explore(&mut action, &SEEN[0], &mut rig.rng).unwrap();
    rig.adapter.store(&mut rig.replay, outcome(0, 1.0)).unwrap();
    rig.adapter.restore_original();
    rig.adapter.explore(&mut action, &SEEN[1], &mut rig.rng).unwrap();
    assert_eq!((action[0], rig.live()), (actions_of(&original)[1], actions_of(&original)));
    assert_eq!(rig.changes(), [Change::Promoted, Change::Restored]);
    (0..20).for_each(|_| rig.adapter.restore_original());
    assert_eq!(rig.changes(), [Change::Restored; 16]);
}

#[test]
fn no_action_strays_past_the_limit() {
    let (original, mut widest) = (original(LINEAR, 0.5), 0.0_f32);
    let mut rig = Rig::warm(&original, 0.05);
    for _ in 0..60 {
        rig.learn(10);
        let pairs = rig.episode(|_| 100.0).1.into_iter().zip(actions_of(&original));
        widest = pairs.fold(widest, |most, (found, own)| most.max((found - own).abs()));
    }
    assert!((0.19..=0.200_001).contains(&widest), "{widest}");
}

#[test]
fn slices_give_the_bits_of_whole_updates() {
    let [mut whole, mut sliced] = [(); 2].map(|()| Rig::warm(&original(LINEAR, 1.0), 1.0));
    let before = whole.adapter.model().parameters()[..4].to_vec();
    whole.learn(6);
    for _ in 0..6 {
        let Rig { adapter, replay, rng } = &mut sliced;
        while adapter.update_slice(replay, rng, 0).unwrap().is_none() {}
    }
    assert_eq!(whole.adapter.model().parameters(), sliced.adapter.model().parameters());
    assert_ne!(whole.adapter.model().parameters()[..4], before);
}

#[test]
fn bad_arguments_are_refused() {
    let make = |original: &Policy<'static, f32>, shape, limit| {
        Adapter::new(
            memory(9_000),
            original,
            shape,
            bounds(),
            limit,
            Default::default(),
            &mut rng(0),
        )
    };
    let (sound, discrete) = (original(LINEAR, 1.0), Policy::new(LINEAR, &[0.0; 3], Discrete, None));
    assert_refused("policy", make(&discrete.unwrap().into_any(), SHAPE, 1.0));
    assert_refused("shape", make(&sound, Shape { observations: 2, ..SHAPE }, 1.0));
    [0.0, 1.5, f32::NAN]
        .map(|limit| make(&sound, SHAPE, limit))
        .into_iter()
        .for_each(|made| assert_refused("limit", made));
    let adapted = Box::leak(Box::new(make(&sound, SHAPE, 1.0).unwrap())).policy().unwrap();
    assert_refused("policy", make(&adapted, SHAPE, 1.0));
    assert_refused("policy", adapted.outputs(&SEEN[0], memory(100)));

    let Rig { mut adapter, mut replay, mut rng } = Rig::new(&sound, 1.0);
    assert!(adapter.store(&mut replay, outcome(0, 1.0)).is_err());
    assert_refused("observation", adapter.explore(&mut [0.0], &[f32::NAN, 0.0], &mut rng));
    adapter.explore(&mut [0.0], &SEEN[0], &mut rng).unwrap();
    assert_refused("reward", adapter.store(&mut replay, outcome(0, f32::INFINITY)));
    assert_eq!(replay.len(), 0);
}

/// Runs episodes through the two handles. Only an action that differs from the original's earns `changed`.
/// The trainer works after every so many `ticks`.
fn through_handles(changed: f32, ticks: usize) -> (usize, Vec<Change>) {
    let original = original(RECURRENT, 1.0);
    let Rig { adapter, replay, mut rng } = Rig::warm(&original, 1.0);
    let (mut link, len) = (Link::<f32, 8>::new(), Link::<f32, 8>::adapter_memory_len(&SHAPE));
    let (mut actor, mut trainer) = link.split(memory(len), adapter, replay).unwrap();
    let (own, mut action, mut strays) = (actions_of(&original), [0.0], 0);
    for tick in 1..=120 {
        let step = (tick + 1) % 2;
        actor.explore(&mut action, &SEEN[step], &mut rng).unwrap();
        let has_strayed = action[0] != own[step];
        strays += usize::from(has_strayed && step == 0);
        actor.record(outcome(step, 0.5 * if has_strayed { changed } else { 100.0 })).unwrap();
        while tick % ticks == 0 && !trainer.is_idle() {
            trainer.work(&mut rng, 500).unwrap();
        }
    }
    assert_refused("adapter", trainer.learner_mut().act(&mut action, &SEEN[0]));
    (strays, trainer.learner().decisions().map(|decision| decision.change).collect())
}

#[test]
fn the_gate_holds_however_far_the_trainer_lags() {
    // At 20 ticks the queue overflows.
    for ticks in [1, 3, 7, 20] {
        let (strays, changes) = through_handles(0.0, ticks);
        assert!((1..=10).contains(&strays) && changes.is_empty(), "{ticks}: {strays}");
    }
    for ticks in [1, 3, 7] {
        assert_eq!(through_handles(150.0, ticks).1, [Change::Promoted], "{ticks}");
    }
}

#[cfg(feature = "safetensors")]
mod files {
    use policy_kernels::envs::Pendulum;
    use policy_kernels::formats::{Document, PolicyFile};
    use policy_kernels::include_policy;

    use super::*;

    fn written(document: &impl Document<f32>) -> &'static mut [u8] {
        let len = document.byte_len().unwrap();
        let bytes = &mut bytemuck::cast_slice_mut(vec![0_u64; len / 8 + 1].leak())[..len];
        document.write_to(bytes).unwrap();
        bytes
    }

    #[test]
    fn a_checkpoint_has_the_live_policy_and_its_reasons_and_fits_only_its_original() {
        let mut rig = Rig::warm(&original(LINEAR, 1.0), 1.0);
        rig.promote(100.0, 150.0);
        let bytes = written(&rig.adapter.model().checkpoint());
        let mut copy = Rig::new(&original(LINEAR, 1.0), 1.0);
        copy.adapter.model_mut().restore(bytes).unwrap();
        assert!(copy.live() == rig.live() && copy.adapter.decisions().eq(rig.adapter.decisions()));
        copy.run(1, |_| -200.0);
        assert_eq!(copy.changes(), [Change::Promoted, Change::RolledBack]);

        for (scale, limit, cause) in [(1.001, 1.0, "original policy"), (1.0, 0.5, "action space")] {
            let mut other = Rig::new(&original(LINEAR, scale), limit);
            let message = other.adapter.model_mut().restore(bytes).unwrap_err().to_string();
            assert!(message.contains(cause) && other.changes().is_empty(), "{message}");
        }
    }

    #[test]
    fn the_result_is_a_policy_file_again() {
        let (recurrent, settings) =
            (Box::leak(Box::new(original(RECURRENT, 0.5))), Default::default());
        let observations: Vec<f32> = (0..400).map(|index| (index as f32 * 0.7).sin()).collect();
        let room = memory(recurrent.quantize_memory_len(&settings));
        let quantised = recurrent.quantize(&observations, &settings, room).unwrap().0;
        for original in [original(LINEAR, 1.0), *recurrent, quantised] {
            let mut rig = Rig::warm(&original, 1.0);
            rig.promote(100.0, 150.0);
            let policy = rig.adapter.policy().unwrap();
            let bytes = written(&policy.to_file(memory(policy.file_memory_len())).unwrap());
            safetensors::SafeTensors::deserialize(bytes).unwrap();
            let file = PolicyFile::<f32>::open(bytes).unwrap();
            file.self_test(memory(file.self_test_len())).unwrap();
            assert_eq!(actions_of(file.policy()), rig.live());
            assert_eq!(actions_of(&file.policy().without_residual()), actions_of(&original));
            assert_ne!(rig.live(), actions_of(&original));
            assert_refused("policy", policy.quantize(&observations, &settings, memory(9_000)));

            // With its checksum mended, no damaged word may make the reader or the policy panic.
            let (data, end) =
                (8 + usize::from(u16::from_le_bytes([bytes[0], bytes[1]])), bytes.len() - 4);
            for at in (data..end).step_by(4) {
                let copy =
                    &mut bytemuck::cast_slice_mut(vec![0_u64; end / 8 + 2].leak())[..end + 4];
                let at = at + at / 4 % 4;
                copy.copy_from_slice(&crate::support::forged(bytes, at, &[bytes[at] ^ 0x44]));
                if let Ok(file) = PolicyFile::<f32>::open(copy) {
                    let _ = file.self_test(memory(1_000));
                }
            }
        }
    }

    #[test]
    #[ignore = "trains"]
    fn a_pendulum_with_a_biased_sensor_recovers_and_a_sound_one_is_not_harmed() {
        let file = include_policy!("../../examples/models/pendulum_policy.safetensors");
        let original = *PolicyFile::<f32>::open(file).unwrap().policy();
        for (seed, bias) in
            [0.0, 0.4_f32].into_iter().flat_map(|bias| [0, 1, 2].map(|seed| (seed, bias)))
        {
            let (shape, mut rng) = (Adapter::<f32>::shape(3, 1), rng(seed));
            let room = memory(Adapter::<f32>::memory_len(&shape, original.scratch_len()));
            let mut adapter =
                Adapter::new(room, &original, shape, bounds(), 1.0, Default::default(), &mut rng)
                    .unwrap();
            let mut replay = Replay::new(memory(500_000), shape.replay(30_000)).unwrap();
            let (mut pendulum, mut torque) = (Pendulum::default(), [0.0]);
            let sense = |machine: &Pendulum<f32>| {
                Pendulum { angle: machine.angle + bias, ..*machine }.observation()
            };
            // The first 150 episodes adapt, and the last 100 show the live policy.
            let returns: Vec<f32> = (0..250)
                .map(|episode| {
                    pendulum.reset(&mut rng);
                    (0..Pendulum::<f32>::STEPS)
                        .map(|_| {
                            if episode >= 150 {
                                adapter.act(&mut torque, &sense(&pendulum)).unwrap();
                                return pendulum.step(torque[0]).unwrap().reward;
                            }
                            adapter.explore(&mut torque, &sense(&pendulum), &mut rng).unwrap();
                            let (step, next_observation) =
                                (pendulum.step(torque[0]).unwrap(), &sense(&pendulum));
                            adapter
                                .store(&mut replay, Outcome { next_observation, ..step.outcome() })
                                .unwrap();
                            adapter.update(&mut replay, &mut rng).unwrap();
                            step.reward
                        })
                        .sum()
                })
                .collect();
            let mean = |some: &[f32]| some.iter().sum::<f32>() / some.len() as f32;
            let (first, last) = (mean(&returns[..5]), mean(&returns[150..]));
            let worst = returns.windows(10).map(mean).fold(0.0, f32::min);
            println!(
                "bias {bias}, seed {seed}: {first:.0}, then {last:.0}; the worst ten {worst:.0}"
            );
            // The original earns −150, and a random policy −1,230.
            assert!(if bias == 0.0 { worst > -366.0 } else { first < -475.0 && last > -270.0 });
        }
    }
}
