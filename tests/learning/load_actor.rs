//! Starting a learner from a policy alone.

use policy_kernels::learn::{Bounds, Ppo, PpoConfig, Shape};
use policy_kernels::linalg::Activation::{Elu, Relu};
use policy_kernels::nn::{Hidden, Mlp};
use policy_kernels::normalizer::Scaling;
use policy_kernels::policy::{Continuous, Head, Policy};

use crate::support::agents::{agent, bounds, learned, memory, train};
use crate::support::{assert_close, assert_refused, rng};

const HIDDEN: Hidden = Hidden::new(&[8, 6], Elu);
const SHAPE: Shape = Shape::new(3, 2, HIDDEN.freeze(1), 5);

fn scaling(low: &'static [f64; 3]) -> Option<Scaling<'static, f64>> {
    Some(Scaling::fixed(&[1.0, -20.0, 0.0], &[0.5, 1e-4, 30.0], low, &[3.0; 3]).unwrap())
}

fn policy(
    mlp: Mlp<'static>,
    head: Head<'static, f64>,
    scaling: Option<Scaling<'static, f64>>,
) -> Policy<'static, f64> {
    let weights = memory(mlp.parameter_len());
    mlp.initialize(weights, &mut rng(7)).unwrap();
    Policy::new(mlp, weights, head, scaling).unwrap()
}

#[test]
fn a_loaded_actor_acts_as_its_policy_does_and_goes_on_learning() {
    let squashed = Continuous::Squashed(bounds()).into();
    let clipped = Continuous::Clipped(bounds()).into();
    let cases = [
        ("td3", squashed, 2),
        ("td3", squashed, 4),
        ("ppo", clipped, 2),
        ("dqn", Head::Discrete, 2),
        ("ppo_discrete", Head::Discrete, 2),
    ];
    for (kind, head, outputs) in cases {
        for scaling in [None, scaling(&[-3.0; 3])] {
            let policy = policy(Mlp::new(3, HIDDEN, outputs), head, scaling);
            let mut agent = agent::<f64>(kind, SHAPE, None, 0);
            agent.model().normalizer_mut().config = Default::default();
            train(&mut *agent, 3, 8, &mut rng(1));
            agent.model().load_actor(&policy).unwrap();
            for seen in [[1.2, -20.0001, 9.0], [-9.0, -19.0, 100.0], [0.0; 3]] {
                let mut expected = vec![0.0; policy.action_len()];
                policy.act(&mut expected, &seen, &mut [0.0; 32]).unwrap();
                assert_close(&agent.act(&seen).unwrap(), &expected, 1e-14);
            }
            assert_eq!(agent.model().updates(), 0);
            if scaling.is_none() {
                train(&mut *agent, 3, 8, &mut rng(1));
                assert!(agent.model().updates() > 0);
            }
        }
    }
}

#[test]
fn ppo_takes_a_plain_policy_and_explores_it_as_gently_as_it_is_told() {
    let config = PpoConfig { initial_log_std: -4.0, ..Default::default() };
    let open = Bounds::new(&[f64::NEG_INFINITY; 2], &[f64::INFINITY; 2]).unwrap();
    let mut ppo = Ppo::continuous(memory(9_000), SHAPE, open, config, &mut rng(0)).unwrap();
    let policy = policy(Mlp::new(3, HIDDEN, 2), Head::Plain, None);
    ppo.model_mut().load_actor(&policy).unwrap();
    let (mut expected, mut found) = ([0.0; 2], [0.0; 2]);
    policy.act(&mut expected, &[5.0, 1.0, -7.0], &mut [0.0; 32]).unwrap();
    ppo.act(&mut found, &[5.0, 1.0, -7.0]).unwrap();
    assert_eq!(found, expected);
    assert_eq!(ppo.model().parameters().last_chunk(), Some(&[-4.0; 2]));
}

#[test]
fn a_policy_that_would_act_otherwise_is_refused_and_changes_nothing() {
    let (mlp, squashed) = (Mlp::new(3, HIDDEN, 2), Continuous::Squashed(bounds()).into());
    let wider = Continuous::Squashed(Bounds::new(&[-2.0, 0.0], &[2.0, 1.0]).unwrap()).into();
    let sound = policy(mlp, squashed, None);
    let cases = [
        ("sac", "policy", sound),
        ("ppo", "policy", sound),
        ("td3", "policy", policy(mlp, wider, None)),
        ("td3", "policy", policy(mlp, Head::Plain, None)),
        ("td3", "policy", policy(Mlp::new(3, Hidden::new(&[8, 6], Relu), 2), squashed, None)),
        ("td3", "policy", policy(Mlp::new(3, Hidden::new(&[8], Elu), 2), squashed, None)),
        ("dqn", "policy", policy(Mlp::new(3, HIDDEN, 3), Head::Discrete, None)),
        ("ppo", "policy", policy(Mlp::new(3, HIDDEN, 4), Head::Plain, None)),
        ("td3", "policy", sound.with_mean_limit(2.0).unwrap()),
        ("td3", "policy", sound.with_rescale(&[2.0; 2], &[0.0; 2]).unwrap()),
        ("td3", "scaling", policy(mlp, squashed, scaling(&[-3.0, -1.0, -3.0]))),
    ];
    for (kind, argument, policy) in cases {
        let mut agent = agent::<f64>(kind, SHAPE, None, 0);
        let before = learned(agent.model());
        assert_refused(argument, agent.model().load_actor(&policy));
        assert!(learned(agent.model()) == before);
    }
}
