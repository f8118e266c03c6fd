//! The `Policy` class.

mod actor;

use std::path::{Path, PathBuf};

use actor::{Loaded, either};
use numpy::PyArray1;
use policy_kernels::formats::onnx;
use policy_kernels::formats::safetensors::File;
use policy_kernels::policy::Quantization;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyDict, PyList, PyTuple};

use crate::arrays::{Input, Object, zeros};
use crate::command::{files, inspect, state_dict};
use crate::error::{Outcome, file_error, refusal};

/// A trained actor: a scaling, a network and a head, as one policy file holds them.
///
/// `Policy(data)` opens the bytes of such a file. `inputs` gives the name and length of each part
/// of an observation, so that `act` can take a dict.
#[pyclass(module = "policy_kernels")]
pub struct Policy {
    loaded: Loaded,
    /// The name and length of each part of an observation, in order. A file does not hold them.
    #[pyo3(get)]
    inputs: Vec<(String, usize)>,
}

/// How close a quantised policy is, on observations that it was not calibrated on.
#[pyclass(module = "policy_kernels", frozen, get_all)]
pub struct Accuracy {
    /// The number of observations that set the ranges.
    calibrated: usize,
    /// The number of others, on which the error was measured.
    tested: usize,
    /// The RMS error, as a share of the actions' RMS.
    error: f32,
    /// The largest error of any value.
    largest: f32,
    /// The number of discrete actions that changed.
    changed: usize,
}

#[pymethods]
impl Accuracy {
    fn __repr__(&self) -> String {
        let Self { calibrated, tested, error, largest, changed } = self;
        let counts = format!("calibrated={calibrated}, tested={tested}");
        format!("Accuracy({counts}, error={error}, largest={largest}, changed={changed})")
    }
}

#[pymethods]
impl Policy {
    #[new]
    #[pyo3(signature = (data, inputs = None))]
    fn new(data: PyBackedBytes, inputs: Option<&Bound<'_, PyList>>) -> Outcome<Self> {
        Self::open(&data, inputs.map_or(Ok(Vec::new()), |list| list.extract())?)
    }

    /// Opens a policy file, in floating point or quantised, and runs its self-test.
    #[staticmethod]
    fn load(path: PathBuf) -> Outcome<Self> {
        let bytes = files::read(&path).map_err(|error| file_error(&path, &error))?;
        Ok(Self { loaded: Loaded::open(&path, &bytes)?, inputs: Vec::new() })
    }

    /// Converts an ONNX model. `output` names the action, if several outputs could be it.
    #[staticmethod]
    #[pyo3(signature = (path, output = None))]
    fn from_onnx(py: Python<'_>, path: PathBuf, output: Option<&str>) -> Outcome<Self> {
        path.metadata().map_err(|error| file_error(&path, &error))?;
        let converted = py.detach(|| onnx::convert_file(&path, output));
        let converted = converted.map_err(|error| refusal(files::in_file(&path, error)))?;
        if converted.drops_action_masks {
            let warning = "\"action_masks\" is left out: the policy may choose any action";
            py.import("warnings")?.call_method1("warn", (warning,))?;
        }
        Self::open(&converted.bytes, converted.inputs)
    }

    /// Takes the actor of a Stable-Baselines3 model, and checks that it gives the model's actions.
    ///
    /// `vec_normalize` defaults to the one around the model's environment.
    #[staticmethod]
    #[pyo3(signature = (model, vec_normalize = None))]
    fn from_sb3<'py>(
        model: &Object<'py>,
        vec_normalize: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        model.py().import("policy_kernels.sb3")?.call_method1("to_policy", (model, vec_normalize))
    }

    /// Converts a torch module through ONNX, and checks that it gives the module's actions.
    ///
    /// `observation` is an example of the module's first argument. A recurrent module also takes
    /// tensors shaped like those of `state`, and returns their new values after the action.
    #[staticmethod]
    #[pyo3(signature = (module, observation, *state))]
    fn from_torch<'py>(
        module: &Object<'py>,
        observation: &Object<'py>,
        state: &Bound<'py, PyTuple>,
    ) -> PyResult<Object<'py>> {
        let converter = module.py().import("policy_kernels._torch")?;
        converter.call_method1("to_policy", (module, observation, state))
    }

    /// The actor of a state dict that notes how it was trained.
    #[staticmethod]
    fn _from_state_dict(data: &[u8], inputs: Vec<(String, usize)>) -> Outcome<Self> {
        Self::open(&state_dict::Settings::default().convert(File::parse(data)?)?, inputs)
    }

    /// Writes the policy file, or ONNX if the name ends in ".onnx". A failure leaves `path` as it was.
    fn save(&self, path: PathBuf) -> Outcome {
        let exported;
        let bytes = if files::is_onnx(&path) {
            exported =
                either!(self.loaded.borrow_dependent(), |actor| onnx::export(actor.file.policy()))?;
            &exported
        } else {
            self.__bytes__()
        };
        files::replace(&path, bytes).map_err(|error| file_error(&path, &error))
    }

    /// The deterministic action for one raw observation: an array, or an int if it is discrete.
    ///
    /// A recurrent policy's state moves on by a step.
    fn act<'py>(&mut self, observation: &Object<'py>) -> Outcome<Object<'py>> {
        let observation = &self.join(observation)?;
        self.loaded.with_dependent_mut(|_, any| either!(any, |actor| actor.act(observation)))
    }

    /// Acts on each row of a matrix in turn, and gives an action for each.
    fn act_on_rows<'py>(&mut self, observations: &Object<'py>) -> Outcome<Object<'py>> {
        self.loaded
            .with_dependent_mut(|_, any| either!(any, |actor| actor.act_on_rows(observations)))
    }

    /// What the network gives before the head, such as a DQN's action values.
    ///
    /// A recurrent or quantised policy gives only actions.
    fn outputs<'py>(&mut self, observation: &Object<'py>) -> Outcome<Object<'py>> {
        let observation = &self.join(observation)?;
        self.loaded.with_dependent_mut(|_, any| either!(any, |actor| actor.outputs(observation)))
    }

    /// Sets the recurrent state to zero. Call it at the start of each episode.
    fn reset(&mut self) {
        self.loaded.with_dependent_mut(|_, any| either!(any, |actor| actor.state.fill(0.0)));
    }

    /// A policy with integer weights, and how close it is.
    ///
    /// The first three quarters of `observations`, which has one in each row, set the range of every
    /// value. If the error on the rest is above `tolerance`, that is an `Error`.
    #[pyo3(signature = (observations, *, bits = 8, tolerance = 0.1, headroom = 8.0))]
    fn quantize(
        &self,
        observations: &Object<'_>,
        bits: u32,
        tolerance: f32,
        headroom: f32,
    ) -> Outcome<(Self, Accuracy)> {
        let settings = Quantization { bits, headroom, tolerance };
        let (bytes, accuracy) = either!(self.loaded.borrow_dependent(), |actor| {
            let (policy, rows) = (actor.file.policy(), actor.rows(observations)?);
            let mut memory = zeros(policy.quantize_memory_len(&settings))?;
            let (small, accuracy) = policy.quantize(&rows, &settings, &mut memory)?;
            (onnx::policy_file(&small)?, accuracy)
        });
        let policy_kernels::policy::Accuracy {
            calibrated, tested, error, largest, changed, ..
        } = accuracy;
        let accuracy = Accuracy { calibrated, tested, error, largest, changed };
        Ok((Self::open(&bytes, self.inputs.clone())?, accuracy))
    }

    /// A copy of the recurrent state, which is empty for most policies. It can be assigned.
    #[getter]
    fn state<'py>(&self, py: Python<'py>) -> Object<'py> {
        either!(self.loaded.borrow_dependent(), |actor| {
            PyArray1::from_slice(py, &actor.state).into_any()
        })
    }

    #[setter]
    fn set_state(&mut self, state: &Object<'_>) -> PyResult<()> {
        Ok(self.loaded.with_dependent_mut(|_, any| either!(any, |actor| actor.set_state(state)))?)
    }

    /// The number of values in an observation.
    #[getter]
    fn observation_len(&self) -> usize {
        either!(self.loaded.borrow_dependent(), |actor| actor.file.policy().observation_len())
    }

    /// The number of values in an action. A discrete action is one.
    #[getter]
    fn action_len(&self) -> usize {
        either!(self.loaded.borrow_dependent(), |actor| actor.file.policy().action_len())
    }

    /// Whether an action is an index.
    #[getter]
    fn is_discrete(&self) -> bool {
        either!(self.loaded.borrow_dependent(), |actor| actor.is_discrete())
    }

    /// Whether it computes in integers.
    #[getter]
    fn is_quantized(&self) -> bool {
        either!(self.loaded.borrow_dependent(), |actor| actor.file.policy().integer().is_some())
    }

    /// The policy file.
    fn __bytes__(&self) -> &[u8] {
        let len = either!(self.loaded.borrow_dependent(), |actor| actor.file.byte_len());
        &self.loaded.borrow_owner().bytes()[..len]
    }

    /// What `policy-kernels inspect` prints.
    fn __str__(&self) -> Outcome<String> {
        let mut text = Vec::new();
        either!(self.loaded.borrow_dependent(), |actor| inspect::describe(&mut text, &actor.file))?;
        Ok(String::from_utf8_lossy(&text).trim_end().into())
    }

    fn __repr__(&self) -> String {
        let (observations, actions) = (self.observation_len(), self.action_len());
        format!("<Policy {observations} -> {actions}, {} bytes>", self.__bytes__().len())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (py.get_type::<Self>(), (self.__bytes__(), &self.inputs), self.state(py)).into_pyobject(py)
    }

    fn __setstate__(&mut self, state: &Object<'_>) -> PyResult<()> {
        self.set_state(state)
    }
}

impl Policy {
    pub fn open(bytes: &[u8], inputs: Vec<(String, usize)>) -> Outcome<Self> {
        Ok(Self { loaded: Loaded::open(Path::new("data"), bytes)?, inputs })
    }

    /// The parts of a dict in the order of `inputs`, or any other observation as it is.
    fn join<'py>(&self, observation: &Object<'py>) -> Outcome<Object<'py>> {
        if !observation.is_instance_of::<PyDict>() {
            return Ok(observation.clone());
        }
        if self.inputs.is_empty() {
            let message = "observation: this policy's inputs have no names; pass one flat array";
            return Err(PyTypeError::new_err(message).into());
        }
        let mut values = Vec::new();
        for (name, len) in &self.inputs {
            let part = Input::<f64>::new("observation", &observation.get_item(name)?)?;
            if part.len() != *len {
                let found = part.len();
                return Err(refusal(format_args!("{name}: expected length {len}, found {found}")));
            }
            values.extend_from_slice(&part);
        }
        Ok(PyArray1::from_vec(observation.py(), values).into_any())
    }
}
