//! Groups a chain's steps into layers, and lays out their parameters.

use std::prelude::rust_2024::*;

use super::stages::Stage;
use crate::formats::onnx::terms::Terms;
use crate::formats::onnx::terms::linear::Affine;
use crate::linalg::Activation;
use crate::nn::Layer;

#[derive(Default)]
pub struct Layers {
    pub layers: Vec<Layer>,
    pub parameters: Vec<f32>,
}

impl Layers {
    pub fn new(terms: &Terms, first: Affine, stages: Vec<(Stage, Affine)>) -> Self {
        let (mut this, mut before) = (Self::default(), first);
        for (stage, after) in stages {
            match stage {
                Stage::Activate(activation) => {
                    this.push_affine(&before);
                    this.push_activation(activation);
                }
                Stage::Norm { epsilon, .. } => {
                    this.push_affine(&before);
                    let (epsilon, activation) = (epsilon as f32, Activation::Identity);
                    this.layers.push(Layer::Norm { affine: false, epsilon, activation });
                }
                // The step before a cell gives its gates, so it is the cell's own input weights.
                Stage::Cell(cell) => {
                    let cell = &terms.cells[cell];
                    this.layers.push(cell.layer);
                    this.store(&[&before.weights, &cell.weight_hh, &before.bias, &cell.bias_hh]);
                }
            }
            before = after;
        }
        this.push_affine(&before);
        if this.layers.is_empty() {
            this.push_dense(&before);
        }
        this
    }

    fn push_affine(&mut self, step: &Affine) {
        match (self.layers.last_mut(), step.diagonal()) {
            _ if step.is_identity() => {}
            (Some(Layer::Norm { affine, activation: Activation::Identity, .. }), Some(gains)) => {
                *affine = true;
                self.store(&[&gains, &step.bias]);
            }
            _ => self.push_dense(step),
        }
    }

    fn push_dense(&mut self, step: &Affine) {
        self.layers
            .push(Layer::Dense { outputs: step.bias.len(), activation: Activation::Identity });
        self.store(&[&step.weights, &step.bias]);
    }

    fn push_activation(&mut self, new: Activation) {
        match self.layers.last_mut() {
            Some(Layer::Dense { activation, .. } | Layer::Norm { activation, .. })
                if *activation == Activation::Identity =>
            {
                *activation = new;
            }
            _ => self.layers.push(Layer::Activate(new)),
        }
    }

    fn store(&mut self, parts: &[&[f64]]) {
        self.parameters.extend(parts.iter().copied().flatten().map(|&x| x as f32));
    }
}
