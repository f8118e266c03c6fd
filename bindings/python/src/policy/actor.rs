//! A policy file in memory, with the buffers that acting needs.

use std::path::Path;

use numpy::{Element, PyArray1};
use policy_kernels::Real;
use policy_kernels::formats::PolicyFile;
use policy_kernels::policy::Head;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use self_cell::self_cell;

use crate::arrays::{Input, Object, filled, zeros};
use crate::command::files::{AnyPolicy, Contents};
use crate::error::{Outcome, refusal};

self_cell! {
    /// A file's bytes, and the actor that borrows them.
    pub struct Loaded {
        owner: Contents,
        #[covariant]
        dependent: AnyActor,
    }
}

impl Loaded {
    /// Checks the file, and runs its self-test. `path` is what errors will name.
    pub fn open(path: &Path, bytes: &[u8]) -> Outcome<Self> {
        Self::try_new(Contents::new(path, bytes), |contents| match contents.policy()? {
            AnyPolicy::F32(file) => Actor::new(file).map(AnyActor::F32),
            AnyPolicy::F64(file) => Actor::new(file).map(AnyActor::F64),
        })
    }
}

pub enum AnyActor<'a> {
    F32(Actor<'a, f32>),
    F64(Actor<'a, f64>),
}

/// Evaluates `$body` with `$actor` as the actor in `$any`, whichever its precision.
macro_rules! either {
    ($any:expr, |$actor:ident| $body:expr) => {
        match $any {
            $crate::policy::actor::AnyActor::F32($actor) => $body,
            $crate::policy::actor::AnyActor::F64($actor) => $body,
        }
    };
}
pub(super) use either;

pub struct Actor<'a, T> {
    pub file: PolicyFile<'a, T>,
    pub state: Vec<T>,
    action: Vec<T>,
    scratch: Vec<T>,
}

impl<'a, T: Real + Element + bytemuck::Zeroable + Into<f64>> Actor<'a, T> {
    fn new(file: PolicyFile<'a, T>) -> Outcome<Self> {
        let policy = file.policy();
        let [state, action, scratch] =
            [policy.state_len(), policy.action_len(), policy.scratch_len()].map(zeros);
        Ok(Self { file, state: state?, action: action?, scratch: scratch? })
    }

    pub fn is_discrete(&self) -> bool {
        matches!(self.file.policy().head(), Head::Discrete)
    }

    pub fn act<'py>(&mut self, observation: &Object<'py>) -> Outcome<Object<'py>> {
        let py = observation.py();
        self.step(&Input::new("observation", observation)?)?;
        match self.action[..] {
            [index] if self.is_discrete() => Ok((index.into() as i64).into_bound_py_any(py)?),
            _ => Ok(PyArray1::from_slice(py, &self.action).into_any()),
        }
    }

    /// If a row is refused, the state goes back to what it was before the first.
    pub fn act_on_rows<'py>(&mut self, observations: &Object<'py>) -> Outcome<Object<'py>> {
        let (py, width) = (observations.py(), self.file.policy().observation_len());
        let rows = self.rows(observations)?;
        let (before, count, len) = (self.state.clone(), rows.len() / width, self.action.len());
        let actions = filled(py, &[count, len], |actions: &mut [T]| {
            for (index, (action, row)) in
                actions.chunks_mut(len).zip(rows.chunks(width)).enumerate()
            {
                self.step(row).map_err(|error| refusal(format_args!("row {index}: {error}")))?;
                action.copy_from_slice(&self.action);
            }
            Ok(())
        });
        let actions = actions.inspect_err(|_| self.state = before)?;
        match self.is_discrete() {
            true => Ok(actions.call_method0("ravel")?.call_method1("astype", ("int64",))?),
            false => Ok(actions),
        }
    }

    pub fn outputs<'py>(&mut self, observation: &Object<'py>) -> Outcome<Object<'py>> {
        let values = Input::new("observation", observation)?;
        let outputs = self.file.policy().outputs(&values, &mut self.scratch)?;
        Ok(PyArray1::from_slice(observation.py(), outputs).into_any())
    }

    pub fn set_state(&mut self, state: &Object<'_>) -> Outcome {
        let state = Input::<T>::with_shape("state", state, &[self.state.len()])?;
        if !state.iter().all(|&value| value.into().is_finite()) {
            return Err(refusal("state: expected finite numbers"));
        }
        self.state.copy_from_slice(&state);
        Ok(())
    }

    /// A matrix with an observation in each row.
    pub fn rows<'py>(&self, observations: &Object<'py>) -> Outcome<Input<'py, T>> {
        Input::with_columns("observations", observations, self.file.policy().observation_len())
    }

    fn step(&mut self, observation: &[T]) -> Result<(), policy_kernels::Error> {
        let Self { file, state, action, scratch } = self;
        file.policy().act_with_state(action, observation, state, scratch)
    }
}
