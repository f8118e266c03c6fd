//! The agent inside a `Learner`. It knows flat arrays, and nothing of Gymnasium's spaces.

mod spec;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use numpy::PyArray1;
use policy_kernels::formats::safetensors::{Document, File};
use policy_kernels::formats::sb3::StateDict;
use policy_kernels::formats::{self, onnx};
use policy_kernels::learn::{Change, Evidence, Role};
use policy_kernels::replay::{Action, Transition};
use policy_kernels_agent as shared;
use pyo3::prelude::*;
use spec::{Owned, Spec};

use crate::arrays::{Input, Object, zeros};
use crate::command::files;
use crate::error::{Outcome, file_error, refusal};
use crate::policy::Policy;

/// The episodes, the mean return and its deviation.
type Returns = (u32, f32, f32);
type Vector<'py> = Bound<'py, PyArray1<f32>>;

/// Any learner, with its buffer and its generator.
#[pyclass(module = "policy_kernels._native")]
pub struct Agent {
    /// The mutex only makes the agent `Sync`. It is never locked, since PyO3 checks each `&mut self`.
    owned: Mutex<Owned>,
}

/// What one update measured. What a learner does not have is `None`.
#[pyclass(module = "policy_kernels", frozen, get_all)]
pub struct Losses {
    /// The loss of the critics, or of DQN's values.
    critic: f32,
    /// The actor's loss, if the actor moved.
    actor: Option<f32>,
    /// The policy's entropy, in SAC and PPO.
    entropy: Option<f32>,
    /// SAC's temperature.
    temperature: Option<f32>,
    /// PPO's estimate of the KL divergence from the policy that acted.
    divergence: Option<f32>,
    /// DQN's gradient norm, before clipping.
    gradient_norm: Option<f32>,
}

#[pymethods]
impl Losses {
    fn __repr__(&self) -> String {
        let Self { critic, actor, entropy, temperature, divergence, gradient_norm } = *self;
        let names = ["actor", "entropy", "temperature", "divergence", "gradient_norm"];
        let values = names.iter().zip([actor, entropy, temperature, divergence, gradient_norm]);
        let known = values.filter_map(|(name, value)| Some(format!(", {name}={}", value?)));
        format!("Losses(critic={critic}{})", known.collect::<String>())
    }
}

#[pymethods]
impl Agent {
    #[new]
    fn new(spec: Spec) -> Outcome<Self> {
        Ok(Self { owned: Mutex::new(Owned::from_spec(spec)?) })
    }

    fn act<'py>(&mut self, observation: &Object<'py>) -> Outcome<Vector<'py>> {
        self.choose(observation, |agent, action, observation| agent.act(action, observation))
    }

    fn explore<'py>(&mut self, observation: &Object<'py>) -> Outcome<Vector<'py>> {
        self.choose(observation, |agent, action, observation| agent.explore(action, observation))
    }

    fn record(
        &mut self,
        observation: &Object<'_>,
        action: &Object<'_>,
        reward: f32,
        next_observation: &Object<'_>,
        terminated: bool,
        truncated: bool,
    ) -> Outcome {
        let step = Transition {
            observation: &Input::new("observation", observation)?,
            action: Action::Continuous(&Input::new("action", action)?),
            reward,
            next_observation: &Input::new("next_observation", next_observation)?,
            terminated,
            truncated,
        };
        Ok(self.with(|agent| agent.record(step))?)
    }

    fn cut(&mut self) {
        self.with(|agent| agent.cut());
    }

    fn update(&mut self, py: Python<'_>) -> Outcome<Losses> {
        let shared::Losses {
            critic, actor, entropy, temperature, divergence, gradient_norm, ..
        } = py.detach(|| self.with(|agent| agent.update()))?;
        Ok(Losses { critic, actor, entropy, temperature, divergence, gradient_norm })
    }

    fn settings(&mut self) -> Vec<(&'static str, f32)> {
        let mut all = Vec::new();
        self.with(|agent| agent.settings(|name, value| all.push((name, value))));
        all
    }

    fn set(&mut self, name: &str, value: f32) -> Outcome {
        Ok(self.with(|agent| agent.set(name, value))?)
    }

    fn policy(&mut self, inputs: Vec<(String, usize)>) -> Outcome<Policy> {
        Policy::open(&self.with(|agent| onnx::policy_file(&agent.policy()?))?, inputs)
    }

    fn checkpoint(&mut self) -> Outcome<Vec<u8>> {
        self.with(|agent| to_bytes(&agent.model().checkpoint()))
    }

    fn save(&mut self, path: PathBuf) -> Outcome {
        files::replace(&path, &self.checkpoint()?).map_err(|error| file_error(&path, &error))
    }

    fn restore(&mut self, data: &[u8]) -> Outcome {
        Ok(self.with(|agent| agent.model_mut().restore(data))?)
    }

    fn restore_file(&mut self, path: PathBuf) -> Outcome {
        let data = files::read(&path).map_err(|error| file_error(&path, &error))?;
        let restored = self.with(|agent| agent.model_mut().restore(&data));
        restored.map_err(|error| refusal(files::in_file(&path, error)))
    }

    fn state_dict(&mut self) -> Outcome<Vec<u8>> {
        self.with(|agent| to_bytes(&agent.model().state_dict()))
    }

    fn load_state_dict(&mut self, data: &[u8]) -> Outcome {
        with_state_dict(data, |saved| self.with(|agent| saved.load(agent.model_mut())))
    }

    fn weights<'py>(&mut self, py: Python<'py>) -> Vector<'py> {
        self.with(|agent| PyArray1::from_slice(py, agent.model().weights()))
    }

    fn set_weights(&mut self, weights: &Object<'_>) -> Outcome {
        let weights = Input::with_axes("weights", weights, 1)?;
        Ok(self.with(|agent| agent.model_mut().set_weights(&weights))?)
    }

    fn is_ready(&mut self) -> bool {
        self.with(|agent| agent.is_ready())
    }

    fn is_on_policy(&mut self) -> bool {
        self.with(|agent| agent.spec().method.is_on_policy())
    }

    fn steps(&mut self) -> u64 {
        self.with(|agent| agent.steps())
    }

    fn updates(&mut self) -> u64 {
        self.with(|agent| agent.model().updates())
    }

    /// The wild observations, the wild rewards, and the steps that were left out.
    fn glitches(&mut self) -> (u64, u64, u64) {
        let glitches = self.with(|agent| agent.model().glitches());
        (glitches.observations, glitches.rewards, glitches.left_out)
    }

    fn restore_original(&mut self) -> Outcome {
        Ok(self.with(|agent| agent.restore_original())?)
    }

    /// What the live policy and the original have earned.
    fn returns(&mut self) -> Outcome<[Returns; 2]> {
        self.with(|agent| {
            let adapter = agent.adapter()?;
            Ok([adapter.live_returns(), adapter.original_returns()].map(returns))
        })
    }

    fn decisions(&mut self) -> Outcome<Vec<(&'static str, u32, Returns, Returns)>> {
        let name = |change| match change {
            Change::Promoted => "promoted",
            Change::RolledBack => "rolled back",
            Change::Restored => "restored",
        };
        self.with(|agent| {
            let all = agent.adapter()?.decisions();
            Ok(all
                .map(|d| (name(d.change), d.episode, returns(d.before), returns(d.after)))
                .collect())
        })
    }

    fn role(&mut self) -> Outcome<&'static str> {
        Ok(match self.with(|agent| agent.adapter().map(|adapter| adapter.role()))? {
            Role::Live => "live",
            Role::Explore => "explore",
            Role::Trial => "trial",
        })
    }

    /// The bytes of the learner, and of its buffer.
    fn memory(&mut self) -> [usize; 2] {
        let lens = self.with(|agent| [agent.spec().memory_len(), agent.spec().buffer_len()]);
        lens.map(|len| len * size_of::<f32>())
    }
}

impl Agent {
    fn with<R>(&mut self, call: impl FnOnce(&mut shared::Agent<'_>) -> R) -> R {
        let owned = self.owned.get_mut().unwrap_or_else(PoisonError::into_inner);
        owned.with_dependent_mut(|_, agent| call(agent))
    }

    fn choose<'py>(
        &mut self,
        observation: &Object<'py>,
        write: impl FnOnce(
            &mut shared::Agent<'_>,
            &mut [f32],
            &[f32],
        ) -> Result<(), policy_kernels::Error>,
    ) -> Outcome<Vector<'py>> {
        let values = Input::new("observation", observation)?;
        self.with(|agent| {
            let mut action = vec![0.0; agent.spec().action_len()];
            write(agent, &mut action, &values)?;
            Ok(PyArray1::from_slice(observation.py(), &action))
        })
    }
}

/// The algorithm, the activation, and the actor's and the critic's hidden widths, of a state dict
/// that a learner can go on from.
#[pyfunction]
pub fn describe_state_dict(
    data: &[u8],
) -> Outcome<(&'static str, &'static str, Vec<usize>, Vec<usize>)> {
    with_state_dict(data, |saved| {
        let shape = saved.shape(1)?;
        let (actor, critic) = (shape.actor.widths.to_vec(), shape.critic.widths.to_vec());
        Ok((saved.algorithm().name(), shape.actor.activation.name(), actor, critic))
    })
}

fn returns(Evidence { episodes, mean, deviation, .. }: Evidence<f32>) -> Returns {
    (episodes, mean, deviation)
}

fn with_state_dict<R>(
    data: &[u8],
    call: impl FnOnce(&StateDict<'_, f32>) -> Result<R, formats::Error>,
) -> Outcome<R> {
    let file = File::parse(data)?;
    let mut memory = zeros(StateDict::<f32>::memory_len_for(file)?)?;
    Ok(call(&StateDict::open(file, &mut memory)?)?)
}

fn to_bytes(document: &impl Document<f32>) -> Outcome<Vec<u8>> {
    let mut bytes = zeros(document.byte_len()?)?;
    document.write_to(&mut bytes)?;
    Ok(bytes)
}
