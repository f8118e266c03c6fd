//! Other libraries' versions of our kernels, looked up by the kernel's name.

#[cfg(not(target_family = "wasm"))]
mod native;
pub mod products;
#[cfg(all(feature = "system-peers", target_arch = "x86_64"))]
mod sleef;
#[cfg(not(target_family = "wasm"))]
pub mod transport;

use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Exp, Ln, LogSoftmax, Sigmoid, Softmax, Softplus, Tanh};

use crate::data::{Buffer, Inputs, Number};
use crate::harness::Rival;

pub fn of<'a, T: Number>(kernel: &str, inputs: &'a Inputs<T>) -> Vec<Rival<'a>> {
    let mut peers = Vec::new();
    peers.extend(inputs.of_type().and_then(|inputs| rten(kernel, inputs)));
    #[cfg(not(target_family = "wasm"))]
    peers.extend(native::of(kernel, inputs));
    #[cfg(all(feature = "system-peers", target_arch = "x86_64"))]
    peers.extend(inputs.of_type().and_then(|inputs| sleef::of(kernel, inputs)));
    peers
}

fn rten<'a>(kernel: &str, inputs: &'a Inputs<f32>) -> Option<Rival<'a>> {
    fn map<'a>(
        inputs: &Inputs<f32>,
        x: &'a Buffer<f32>,
        op: impl SimdUnaryOp<f32> + 'a,
    ) -> Rival<'a> {
        let mut out = inputs.uninitialized();
        Rival::peer("rten-vecmath", move || op.map(x, &mut out).len())
    }
    let (x, mut out) = (&inputs.signed[0], inputs.uninitialized());
    Some(match kernel {
        "exp" => map(inputs, x, Exp {}),
        "sigmoid" => map(inputs, x, Sigmoid {}),
        "tanh" => map(inputs, x, Tanh {}),
        "softplus" => map(inputs, x, Softplus {}),
        "ln" => map(inputs, &inputs.positive, Ln {}),
        "softmax" => {
            Rival::peer("rten-vecmath", move || Softmax::new(x, &mut out).dispatch().len())
        }
        "log_softmax" => {
            Rival::peer("rten-vecmath", move || LogSoftmax::new(x, &mut out).dispatch().len())
        }
        _ => return None,
    })
}
