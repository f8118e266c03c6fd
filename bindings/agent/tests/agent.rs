//! An agent does exactly what the learner inside it does, and guards its settings.

use policy_kernels::envs::Pendulum;
use policy_kernels::learn::{Bounds, Sac, SacConfig, Shape};
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Hidden;
use policy_kernels::rand_core::SeedableRng;
use policy_kernels::replay::{Action, Replay};
use policy_kernels_agent::BufferKind::{Compact, Lap, Plain, Prioritized};
use policy_kernels_agent::{
    Agent, BufferKind, DQN, Method, PPO, PPO_DISCRETE, Random, SAC, Spec, TD3,
};

const HIDDEN: Hidden = Hidden::new(&[8], Activation::Relu);

fn spec(method: &'static Method, buffer: BufferKind) -> Spec<'static> {
    let bounds = (!method.is_discrete()).then(|| Bounds::new(&[-2.0], &[2.0]).unwrap());
    let shape = Shape::new(3, if method.is_discrete() { 3 } else { 1 }, HIDDEN, 4);
    Spec { method, shape, bounds, buffer, capacity: 16, seed: 7, original: None }
}

fn agent(spec: &Spec<'static>) -> Agent<'static> {
    let [memory, buffer] = [spec.memory_len(), spec.buffer_len()].map(|len| vec![0.0; len].leak());
    Agent::new(memory, buffer, spec).unwrap()
}

fn every_agent() -> impl Iterator<Item = Agent<'static>> {
    let off_policy = [&SAC, &TD3, &DQN]
        .into_iter()
        .flat_map(|method| [Plain, Compact, Prioritized, Lap].map(|kind| spec(method, kind)));
    off_policy.chain([spec(&PPO, Plain), spec(&PPO_DISCRETE, Plain)]).map(|spec| agent(&spec))
}

fn train(agent: &mut Agent<'_>, steps: usize) {
    let (mut pendulum, mut action) = (Pendulum::default(), [0.0]);
    for _ in 0..steps {
        let observation = pendulum.observation();
        agent.explore(&mut action, &observation).unwrap();
        let step = pendulum.step(action[0]).unwrap();
        agent.record(step.after(&observation, Action::Continuous(&action))).unwrap();
        if agent.is_ready() {
            assert!(agent.update().unwrap().critic.is_finite());
        }
    }
}

fn settings(agent: &Agent<'_>) -> Vec<(&'static str, f32)> {
    let mut all = Vec::new();
    agent.settings(|name, value| all.push((name, value)));
    all
}

#[test]
fn every_agent_learns_and_its_policy_acts_as_it_does() {
    for mut agent in every_agent() {
        train(&mut agent, 112);
        let expected = if agent.spec().method.is_on_policy() { 7 } else { 13 };
        assert_eq!((agent.steps(), agent.model().updates()), (112, expected));

        let (observation, mut own, mut shown) = ([0.6, 0.8, 1.0], [9.0], [7.0]);
        agent.act(&mut own, &observation).unwrap();
        agent.policy().unwrap().act(&mut shown, &observation, &mut [0.0; 256]).unwrap();
        assert_eq!(own, shown);
        assert!(agent.act(&mut [0.0; 2], &observation).is_err());
    }
}

#[test]
fn it_gives_the_bits_of_the_plain_learner() {
    let spec = spec(&SAC, Plain);
    let mut agent = agent(&spec);
    agent.set("learning_starts", 1.0).unwrap();
    agent.set("gamma", 0.9).unwrap();
    train(&mut agent, 20);

    let (mut memory, mut rows) = (vec![0.0; spec.memory_len()], vec![0.0; spec.buffer_len()]);
    let (mut rng, config) =
        (Random::seed_from_u64(7), SacConfig { gamma: 0.9, ..Default::default() });
    let mut sac =
        Sac::new(&mut memory, spec.shape, spec.bounds.unwrap(), config, &mut rng).unwrap();
    let mut replay = Replay::new(&mut rows, spec.shape.replay(16)).unwrap();
    let (mut pendulum, mut action) = (Pendulum::default(), [0.0]);
    for _ in 0..20 {
        let observation = pendulum.observation();
        sac.explore(&mut action, &observation, &mut rng).unwrap();
        let step = pendulum.step(action[0]).unwrap();
        sac.store(&mut replay, step.after(&observation, Action::Continuous(&action))).unwrap();
        sac.update(&mut replay, &mut rng).unwrap();
    }
    assert_eq!(agent.model().weights(), sac.model().weights());
}

#[test]
fn each_setting_changes_alone_and_refuses_nan() {
    for mut agent in every_agent() {
        for (name, old) in settings(&agent) {
            let before = settings(&agent);
            assert!(agent.set(name, f32::NAN).is_err(), "{name}");
            assert_eq!(settings(&agent), before);

            let mut others = [0.25, 3.0, 1.0 - old, 0.99].into_iter();
            let new = others.find(|&value| agent.set(name, value).is_ok()).expect(name);
            assert!((agent.get(name).unwrap() - new).abs() < 1e-6, "{name}");
            let changed = settings(&agent).into_iter().zip(&before).filter(|(a, b)| a != *b);
            assert_eq!(changed.count(), 1, "{name}");
            agent.set(name, old).unwrap();
        }
        assert!(agent.set("gama", 0.5).is_err() && agent.get("gama").is_err());
    }
}

#[test]
fn random_steps_cover_the_actions() {
    let mut agent = agent(&spec(&DQN, Plain));
    agent.set("epsilon", 0.0).unwrap();
    let drawn = |agent: &mut Agent<'_>| {
        let mut seen = [false; 3];
        for _ in 0..50 {
            let mut action = [0.0];
            agent.explore(&mut action, &[1.0, 0.0, 0.0]).unwrap();
            seen[action[0] as usize] = true;
        }
        seen.into_iter().filter(|&seen| seen).count()
    };
    assert_eq!(drawn(&mut agent), 1);
    agent.set("random_steps", 1.0).unwrap();
    assert_eq!(drawn(&mut agent), 3);
}

#[test]
fn a_spec_that_does_not_fit_its_method_is_refused() {
    let wrong = [
        spec(&PPO, Compact),
        Spec { bounds: None, ..spec(&SAC, Plain) },
        Spec { method: &DQN, ..spec(&SAC, Plain) },
        Spec { capacity: 0, ..spec(&TD3, Plain) },
    ];
    for spec in wrong {
        assert!(Agent::new(&mut vec![0.0; 1 << 14], &mut vec![0.0; 1 << 14], &spec).is_err());
    }
    assert!(Method::named("sac", true).is_err() && Method::named("a2c", false).is_err());
}

#[test]
fn slices_give_the_bits_of_a_whole_update() {
    for (mut whole, mut sliced) in every_agent().zip(every_agent()) {
        train(&mut whole, 20);
        train(&mut sliced, 20);
        let expected = whole.update().unwrap();
        let mut slices = std::iter::repeat_with(|| sliced.update_slice(50).unwrap()).enumerate();
        let (count, losses) = slices.find(|(_, losses)| losses.is_some()).unwrap();
        assert!(count > 2);
        assert_eq!(losses, Some(expected));
        assert_eq!(sliced.model().weights(), whole.model().weights());
    }
}
