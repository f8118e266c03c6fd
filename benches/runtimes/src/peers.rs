//! The three runtimes, each set up to run one step as fast as it can.
//!
//! A model's first input must be the observation, and its first output the action.

use ort::session::Session;
use tract_onnx::prelude::*;

use crate::Outcome;

/// Runs a step, and writes the action.
pub type Step = Box<dyn FnMut(&mut [f32]) -> Outcome>;
/// Each input's shape and values.
type Inputs = [(Vec<usize>, Vec<f32>)];

pub fn all(path: &str, observation: &[f32]) -> Outcome<[(&'static str, Step); 3]> {
    let session = Session::builder()?.with_intra_threads(1)?.commit_from_file(path)?;
    let mut inputs: Vec<_> = session.inputs().iter().map(|input| zeros(input.dtype())).collect();
    inputs[0].1.copy_from_slice(observation);
    Ok([
        ("ONNX Runtime", onnx_runtime(session, &inputs)?),
        ("tract", tract(path, &inputs)?),
        ("rten", rten(path, &inputs)?),
    ])
}

/// A symbolic axis is the batch's, which has one row.
fn zeros(kind: &ort::value::ValueType) -> (Vec<usize>, Vec<f32>) {
    let sizes = kind.tensor_shape().into_iter().flat_map(|shape| shape.iter());
    let shape: Vec<usize> = sizes.map(|&size| size.max(1) as usize).collect();
    let values = vec![0.0; shape.iter().product()];
    (shape, values)
}

fn onnx_runtime(mut session: Session, inputs: &Inputs) -> Outcome<Step> {
    let mut binding = session.create_binding()?;
    for (input, values) in session.inputs().iter().zip(inputs) {
        binding.bind_input(input.name(), &ort::value::Tensor::from_array(values.clone())?)?;
    }
    for output in session.outputs() {
        binding
            .bind_output(output.name(), ort::value::Tensor::from_array(zeros(output.dtype()))?)?;
    }
    Ok(Box::new(move |action| {
        action.copy_from_slice(session.run_binding(&binding)?[0].try_extract_tensor()?.1);
        Ok(())
    }))
}

fn tract(path: &str, inputs: &Inputs) -> Outcome<Step> {
    let (mut model, mut values) = (tract_onnx::onnx().model_for_path(path)?, TVec::new());
    for (index, (shape, numbers)) in inputs.iter().enumerate() {
        model.set_input_fact(index, f32::fact(shape).into())?;
        values.push(TValue::from(Tensor::from_shape(shape, numbers)?));
    }
    let mut state = model.into_optimized()?.into_runnable()?.spawn()?;
    Ok(Box::new(move |action| {
        action.copy_from_slice(state.run(values.clone())?[0].try_as_plain_ram()?.as_slice()?);
        Ok(())
    }))
}

fn rten(path: &str, inputs: &Inputs) -> Outcome<Step> {
    let model = rten::ModelOptions::with_all_ops().prepack_weights(true).load_file(path)?;
    let values =
        inputs.iter().map(|(shape, numbers)| rten::Value::from_shape(&shape[..], numbers.clone()));
    let values = values.collect::<Result<Vec<_>, _>>()?;
    Ok(Box::new(move |action| {
        let inputs = model.input_ids().iter().zip(&values).map(|(&id, value)| (id, value.into()));
        let outputs = model.run(inputs.collect(), model.output_ids(), None)?;
        let first = outputs.into_iter().next().ok_or("no output")?;
        action.copy_from_slice(&first.into_shape_vec::<f32, 2>()?.1);
        Ok(())
    }))
}
