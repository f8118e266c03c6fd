//! An agent's settings, by name. Each is a number: a switch is 0 or 1.

use policy_kernels::learn::{
    AdapterConfig, DqnConfig, PpoConfig, SacConfig, StreamConfig, Td3Config,
};
use policy_kernels::nn::{AdamConfig, WeightDecay};
use policy_kernels::replay::Priority;
use policy_kernels::{Domain, Error, Number, normalizer};

use crate::agent::Start;
use crate::buffer::{AnyReplay, Buffer};
use crate::learner::AnyLearner;
use crate::{Agent, unsuitable};

impl Agent<'_> {
    /// Shows the name and value of each setting that this agent has.
    pub fn settings(&self, mut show: impl FnMut(&'static str, f32)) {
        Settings::of(self).visit(&mut |name, field| show(name, field.get()));
    }

    /// The value of a setting.
    pub fn get(&self, name: &str) -> Result<f32, Error> {
        let mut found = Err(UNKNOWN);
        self.settings(|own, value| found = if own == name { Ok(value) } else { found });
        found
    }

    /// Changes a setting. A value that the learner would refuse is refused here, and changes nothing.
    pub fn set(&mut self, name: &str, value: f32) -> Result<(), Error> {
        let (mut settings, mut outcome) = (Settings::of(self), Err(UNKNOWN));
        settings.visit(&mut |own, field| {
            if own == name {
                outcome = field.set(own, value);
            }
        });
        outcome?;
        settings.check()?;
        match (&mut self.learner, name) {
            (AnyLearner::Sac(sac), "temperature") => return sac.set_temperature(value),
            (AnyLearner::Ppo(ppo), "initial_log_std") => ppo.set_log_std(value)?,
            _ => {}
        }
        settings.apply(self);
        Ok(())
    }
}

const UNKNOWN: Error = unsuitable("setting", "this agent has none of that name");

/// A copy of every setting, so that a change can be checked before it takes effect.
struct Settings {
    learner: Config,
    normalizer: normalizer::Config<f32>,
    priority: Option<Priority<f32>>,
    start: Start,
    actions: usize,
}

enum Config {
    Sac { config: SacConfig<f32>, temperature: f32 },
    Td3(Td3Config<f32>),
    Dqn { config: DqnConfig<f32>, epsilon: f32 },
    Ppo(PpoConfig<f32>),
    Stream(StreamConfig<f32>),
    Adapter(AdapterConfig<f32>),
}

type Visitor<'v> = dyn FnMut(&'static str, Field<'_>) + 'v;

/// Shows fields of one kind under their own names.
macro_rules! fields {
    ($visit:ident, $kind:ident, $config:ident: $($field:ident),+) => {
        $($visit(stringify!($field), Field::$kind(&mut $config.$field));)+
    };
}

impl Settings {
    fn of(agent: &Agent<'_>) -> Self {
        let learner = match &agent.learner {
            AnyLearner::Sac(sac) => {
                Config::Sac { config: sac.config, temperature: sac.temperature() }
            }
            AnyLearner::Td3(td3) => Config::Td3(td3.config),
            AnyLearner::Dqn(dqn) => {
                Config::Dqn { config: dqn.config, epsilon: agent.context.epsilon }
            }
            AnyLearner::Ppo(ppo) => Config::Ppo(ppo.config),
            AnyLearner::PpoDiscrete(ppo) => Config::Ppo(ppo.config),
            AnyLearner::Stream(stream) => Config::Stream(stream.config),
            AnyLearner::StreamDiscrete(stream) => Config::Stream(stream.config),
            AnyLearner::Adapter(adapter) => Config::Adapter(adapter.config),
        };
        let priority = match &agent.context.buffer {
            Buffer::Replay(AnyReplay::Prioritized(replay)) => Some(replay.priority),
            _ => None,
        };
        let (normalizer, actions) = (agent.model().normalizer().config, agent.spec().shape.actions);
        Self { learner, normalizer, priority, start: agent.start, actions }
    }

    fn visit(&mut self, visit: &mut Visitor<'_>) {
        let optimizer = match &mut self.learner {
            Config::Sac { config, temperature } => {
                fields!(visit, Real, config: gamma, tau);
                visit("temperature", Field::Real(temperature));
                fields!(visit, Switch, config: learn_temperature);
                let default = -(self.actions as f32);
                visit("target_entropy", Field::Optional(&mut config.target_entropy, default));
                &mut config.optimizer
            }
            Config::Td3(config) => {
                fields!(visit, Real, config: gamma, tau, exploration_noise, target_noise, target_noise_clip);
                fields!(visit, Count, config: policy_delay);
                &mut config.optimizer
            }
            Config::Dqn { config, epsilon } => {
                fields!(visit, Real, config: gamma, tau, max_gradient_norm, gap_widening);
                fields!(visit, Count, config: target_interval);
                visit("epsilon", Field::Real(epsilon));
                &mut config.optimizer
            }
            Config::Ppo(config) => {
                fields!(visit, Real, config: gamma, lambda, clip_range, entropy_weight, value_weight, max_gradient_norm);
                fields!(visit, Count, config: epochs);
                fields!(visit, Switch, config: standardize_advantages);
                visit("target_kl", Field::Optional(&mut config.target_kl, f32::INFINITY));
                fields!(visit, Real, config: initial_log_std);
                &mut config.optimizer
            }
            Config::Stream(config) => {
                fields!(visit, Real, config: gamma, lambda, actor_rate, critic_rate, entropy_weight, peak_decay);
                return visit_normalizer(&mut self.normalizer, visit);
            }
            Config::Adapter(config) => {
                fields!(visit, Real, config: gamma, tau, actor_rate, exploration_noise, tolerance, confidence);
                fields!(visit, Count, config: trial_episodes, round_steps);
                &mut config.optimizer
            }
        };
        visit_optimizer(optimizer, visit);
        // An adapter runs its own normaliser, and never acts at random.
        let (is_adapter, start) = (matches!(self.learner, Config::Adapter(_)), &mut self.start);
        if is_adapter {
            fields!(visit, Count, start: learning_starts);
        } else {
            visit_normalizer(&mut self.normalizer, visit);
            if !matches!(self.learner, Config::Ppo(_)) {
                fields!(visit, Count, start: random_steps, learning_starts);
            }
        }
        match &mut self.priority {
            Some(Priority::Proportional { alpha, beta, epsilon }) => {
                visit("priority_alpha", Field::Real(alpha));
                visit("priority_beta", Field::Real(beta));
                visit("priority_epsilon", Field::Real(epsilon));
            }
            Some(Priority::Lap { alpha }) => visit("priority_alpha", Field::Real(alpha)),
            None => {}
        }
    }

    fn check(&self) -> Result<(), Error> {
        match self.learner {
            Config::Sac { config, .. } => config.check(),
            Config::Td3(config) => config.check(),
            Config::Dqn { config, epsilon } if (0.0..=1.0).contains(&epsilon) => config.check(),
            Config::Dqn { epsilon, .. } => Err(outside("epsilon", Domain::Unit, epsilon)),
            Config::Ppo(config) => config.check(),
            Config::Stream(config) => config.check(),
            Config::Adapter(config) => config.check(),
        }?;
        self.normalizer.check()?;
        self.priority.map_or(Ok(()), Priority::check)
    }

    fn apply(self, agent: &mut Agent<'_>) {
        match (&mut agent.learner, self.learner) {
            (AnyLearner::Sac(sac), Config::Sac { config, .. }) => sac.config = config,
            (AnyLearner::Td3(td3), Config::Td3(config)) => td3.config = config,
            (AnyLearner::Dqn(dqn), Config::Dqn { config, epsilon }) => {
                (dqn.config, agent.context.epsilon) = (config, epsilon);
            }
            (AnyLearner::Ppo(ppo), Config::Ppo(config)) => ppo.config = config,
            (AnyLearner::PpoDiscrete(ppo), Config::Ppo(config)) => ppo.config = config,
            (AnyLearner::Stream(stream), Config::Stream(config)) => stream.config = config,
            (AnyLearner::StreamDiscrete(stream), Config::Stream(config)) => stream.config = config,
            (AnyLearner::Adapter(adapter), Config::Adapter(config)) => adapter.config = config,
            _ => debug_assert!(false, "these are another learner's settings"),
        }
        if agent.model().normalizer().config != self.normalizer {
            agent.model_mut().normalizer_mut().config = self.normalizer;
        }
        if let (Buffer::Replay(AnyReplay::Prioritized(replay)), Some(priority)) =
            (&mut agent.context.buffer, self.priority)
        {
            replay.priority = priority;
        }
        agent.start = self.start;
    }
}

fn visit_optimizer(optimizer: &mut AdamConfig<f32>, visit: &mut Visitor<'_>) {
    fields!(visit, Real, optimizer: learning_rate);
    visit("adam_beta1", Field::Real(&mut optimizer.betas.0));
    visit("adam_beta2", Field::Real(&mut optimizer.betas.1));
    visit("adam_epsilon", Field::Real(&mut optimizer.epsilon));
    visit("weight_decay", Field::Decay(&mut optimizer.weight_decay, WeightDecay::L2));
    visit("adamw_decay", Field::Decay(&mut optimizer.weight_decay, WeightDecay::Decoupled));
}

fn visit_normalizer(config: &mut normalizer::Config<f32>, visit: &mut Visitor<'_>) {
    visit("normalize_observations", Field::Switch(&mut config.observations));
    visit("normalize_rewards", Field::Switch(&mut config.rewards));
    visit("normalizer_training", Field::Switch(&mut config.training));
    visit("normalizer_gamma", Field::Real(&mut config.gamma));
    visit("normalizer_epsilon", Field::Real(&mut config.epsilon));
    fields!(visit, Real, config: clip_observation, clip_reward, raw_limit);
}

/// Where a setting lies, and how it reads as a number.
enum Field<'f> {
    Real(&'f mut f32),
    Switch(&'f mut bool),
    Count(&'f mut u32),
    /// With the value that `None` stands for.
    Optional(&'f mut Option<f32>, f32),
    /// With the kind of decay that this name means. It reads as 0 while the other kind is in use.
    Decay(&'f mut WeightDecay<f32>, fn(f32) -> WeightDecay<f32>),
}

impl Field<'_> {
    fn get(&self) -> f32 {
        match self {
            Self::Real(value) => **value,
            Self::Switch(is_on) => u8::from(**is_on).into(),
            Self::Count(count) => **count as f32,
            Self::Optional(value, default) => value.unwrap_or(*default),
            Self::Decay(decay, kind) => match **decay {
                WeightDecay::L2(rate) | WeightDecay::Decoupled(rate) if kind(rate) == **decay => {
                    rate
                }
                _ => 0.0,
            },
        }
    }

    fn set(self, name: &'static str, value: f32) -> Result<(), Error> {
        // This keeps a decay of 0 from switching off the other kind.
        if value == self.get() {
            return Ok(());
        }
        match self {
            Self::Real(field) => *field = value,
            Self::Switch(field) if value == 0.0 || value == 1.0 => *field = value == 1.0,
            Self::Switch(_) => return Err(unsuitable(name, "expected 0 (off) or 1 (on)")),
            Self::Count(field) if value as u32 as f32 == value => *field = value as u32,
            Self::Count(_) => return Err(outside(name, Domain::Index, value)),
            Self::Optional(field, default) => *field = (value != default).then_some(value),
            Self::Decay(field, _) if value == 0.0 => *field = WeightDecay::None,
            Self::Decay(field, kind) => *field = kind(value),
        }
        Ok(())
    }
}

fn outside(argument: &'static str, expected: Domain, value: f32) -> Error {
    Error::Value { argument, expected, found: Number::F32(value) }
}
