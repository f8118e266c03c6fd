//! The peers that do not build for WebAssembly.

use etensor_core::backends::cpu::unary;
use etensor_core::{buffer::Buffer, device::Device, dtypes::DType, shape::Shape};
use rlox_core::training::{gae, simd_ops, vtrace};
use train_station::Tensor;

use crate::data::{Inputs, Number};
use crate::harness::Rival;
use crate::layout::stack_case;

pub fn of<'a, T: Number>(kernel: &str, inputs: &'a Inputs<T>) -> impl Iterator<Item = Rival<'a>> {
    let single = inputs.of_type::<f32>();
    let peers = [
        single.and_then(|inputs| rlox_f32(kernel, inputs)),
        inputs.of_type().and_then(|inputs| rlox_f64(kernel, inputs)),
        single.and_then(|inputs| train_station(kernel, inputs)),
        single.and_then(|inputs| etensor(kernel, inputs)),
    ];
    peers.into_iter().flatten()
}

fn rlox_f32<'a>(kernel: &str, inputs: &'a Inputs<f32>) -> Option<Rival<'a>> {
    let ([a, b, c, d], mut target) = (&inputs.signed, inputs.output());
    let dones: Vec<f32> = inputs.flags.iter().map(|&flag| flag.into()).collect();
    Some(match kernel {
        "polyak" => {
            Rival::peer("rlox-core", move || simd_ops::polyak_update_simd(&mut target, a, 0.005))
        }
        "reptile" => {
            Rival::peer("rlox-core", move || simd_ops::reptile_update_simd(&mut target, a, 0.1))
        }
        "average of 4" => {
            Rival::peer("rlox-core", move || simd_ops::average_weights_simd(&[a, b, c, d]))
        }
        "gae" => Rival::peer("rlox-core", move || {
            gae::compute_gae_batched_f32(a, b, &dones, &[0.5], a.len(), 0.99, 0.95)
        }),
        "vtrace" => Rival::peer("rlox-core", move || {
            vtrace::compute_vtrace(d, a, b, &dones, 0.5, 0.99, 1.0, 1.0)
        }),
        _ => return None,
    })
}

fn rlox_f64<'a>(kernel: &str, inputs: &'a Inputs<f64>) -> Option<Rival<'a>> {
    let [a, b, c, _] = &inputs.signed;
    let dones: Vec<f64> = inputs.flags.iter().map(|&flag| flag.into()).collect();
    Some(match kernel {
        "pbrs" => Rival::peer("rlox-core", move || simd_ops::pbrs_simd(a, b, c, 0.99, &dones)),
        "proportional α=1" => {
            Rival::peer("rlox-core", move || simd_ops::compute_priorities_simd(a, 1e-6))
        }
        "gae" => Rival::peer("rlox-core", move || gae::compute_gae(a, b, &dones, 0.5, 0.99, 0.95)),
        _ => return None,
    })
}

fn train_station<'a>(kernel: &str, inputs: &'a Inputs<f32>) -> Option<Rival<'a>> {
    let tensor = |values: &[f32], shape: &[usize]| {
        Tensor::from_slice(values, shape.to_vec()).expect("the shape fits")
    };
    if let Some((shape, axis)) = stack_case(kernel, inputs.len) {
        let parts =
            inputs.signed.each_ref().map(|part| tensor(&part[..shape.iter().product()], &shape));
        return Some(Rival::peer("train-station", move || Tensor::stack(&parts, axis)));
    }
    let function = match kernel {
        "exp" => Tensor::exp,
        "ln" => Tensor::log,
        "relu" => Tensor::relu,
        "sigmoid" => Tensor::sigmoid,
        "tanh" => Tensor::tanh,
        _ => return None,
    };
    let x =
        tensor(if kernel == "ln" { &inputs.positive } else { &inputs.signed[0] }, &[inputs.len]);
    Some(Rival::peer("train-station", move || function(&x)))
}

fn etensor<'a>(kernel: &str, inputs: &'a Inputs<f32>) -> Option<Rival<'a>> {
    let function = match kernel {
        "relu" => unary::relu_forward,
        "sigmoid" => unary::sigmoid_forward,
        _ => return None,
    };
    let (values, shape) =
        (Buffer::from_f32_vec(inputs.signed[0].to_vec()), Shape::new(vec![inputs.len]));
    let x = etensor_core::tensor::Tensor::new(values, shape, Device::Cpu, DType::F32, false);
    Some(Rival::peer("etensor-core", move || function(&x)))
}
