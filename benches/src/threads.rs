//! What the `rayon` feature gains, at sizes around the one where it starts to use threads.

use policy_kernels::linalg::{Activation, Dense};
use policy_kernels::{Error, math};

use crate::data::uniform;
use crate::harness::{Bench, Rival};

pub fn run(bench: &mut Bench) {
    let (x, weights) =
        (uniform::<f32>(1 << 22, -1.0, 1.0, 0), uniform::<f32>(256 * 256, -1.0, 1.0, 1));
    let layer = Dense::new(&weights, &weights[..256]).expect("the lengths agree");
    for len in (13..=22).map(|power| 1 << power) {
        let x = &x[..len];
        row(bench, &format!("threads exp n={len}"), len, |out| math::exp(out, x));
        row(bench, &format!("threads softmax n={len}"), len, |out| math::softmax(out, x, 256));
        if len <= 1 << 18 {
            row(bench, &format!("threads dense {}x256x256", len / 256), len, |out| {
                layer.forward(out, x, Activation::Relu)
            });
        }
    }
}

fn row(
    bench: &mut Bench,
    name: &str,
    len: usize,
    kernel: impl Fn(&mut [f32]) -> Result<(), Error> + Sync,
) {
    let ([mut out, mut alone], kernel) = ([(); 2].map(|()| vec![0.0; len]), &kernel);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread starts");
    let one_thread =
        move |calls| pool.install(|| Rival::peer("", || kernel(&mut alone)).time(calls));
    bench.row(name, || kernel(&mut out), || vec![Rival::timed_by("one thread", one_thread)]);
}
