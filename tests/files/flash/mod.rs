//! The flash store, on a mock flash.

mod cuts;
mod layout;
mod mock;
mod restoring;
mod steps;

use embedded_storage::nor_flash::NorFlash;
use policy_kernels::formats::flash::Store;
use policy_kernels::learn::Shape;
use policy_kernels::linalg::Activation;
use policy_kernels::nn::Hidden;
use policy_kernels::normalizer::Config;
use policy_kernels::safetensors::Document;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::bytes_of;
use crate::support::agents::{Agent, agent, train};
use crate::support::rng;

const SHAPE: Shape = Shape::new(2, 2, Hidden::new(&[3], Activation::Relu), 4);

/// A store in all of a flash, as start-up makes it.
fn boot<F: NorFlash>(flash: &mut F) -> Store<&mut F> {
    let end = flash.capacity() as u32;
    Store::new(flash, 0..end).unwrap()
}

fn newest(flash: &mut impl NorFlash) -> Option<Vec<u8>> {
    let mut out = vec![0; flash.capacity()];
    boot(flash).read(&mut out).unwrap().map(Vec::from)
}

fn trained(kind: &str, shape: Shape<'static>, seed: u64) -> Box<dyn Agent<f32>> {
    let mut agent = agent(kind, shape, None, seed);
    agent.model().normalizer_mut().config = Config::default();
    train(&mut *agent, shape.observations, 9 + seed as usize, &mut rng(seed));
    agent
}

fn state(agent: &mut Box<dyn Agent<f32>>) -> Vec<u8> {
    bytes_of(&agent.model().checkpoint())
}

fn checkpoint_len(agent: &mut Box<dyn Agent<f32>>) -> usize {
    agent.model().checkpoint().byte_len().unwrap()
}

/// A safetensors file with `len` bytes of data, from the reference writer.
fn file(len: usize, seed: usize) -> Vec<u8> {
    let data: Vec<u8> = (0..len).map(|at| (at * 7 + seed) as u8).collect();
    let tensor = TensorView::new(Dtype::U8, vec![len], &data).unwrap();
    safetensors::serialize([("data", tensor)], None).unwrap()
}
