//! Times each kernel and learner beside its peers and the hardware's limit, in one run.
//!
//! Each argument is a filter: only rows whose names contain it run. `a|b` means either.

#![cfg_attr(target_family = "wasm", no_main)]

mod data;
mod harness;
mod host;
mod integer;
mod layout;
mod learners;
mod limits;
mod networks;
mod peers;
mod sinkhorn;
mod slices;
#[cfg(feature = "rayon")]
mod threads;

use harness::Bench;

/// The lengths that slice kernels are timed at.
const SIZES: [usize; 5] = [7, 64, 1_000, 4_096, 1_000_000];

#[cfg(target_family = "wasm")]
#[unsafe(no_mangle)]
extern "C" fn run() {
    main();
}

fn main() {
    let mut bench = Bench::new(host::arguments());
    run_all::<f32>(&mut bench);
    run_all::<f64>(&mut bench);
    integer::run(&mut bench);
    #[cfg(feature = "rayon")]
    threads::run(&mut bench);
    bench.summarize();
}

fn run_all<T: data::Number>(bench: &mut Bench) {
    for len in SIZES {
        for aligned in [true, false] {
            let inputs = data::Inputs::<T>::new(len, aligned);
            slices::run(bench, &inputs);
            layout::run(bench, &inputs);
        }
    }
    networks::run::<T>(bench);
    sinkhorn::run::<T>(bench);
    learners::run::<T>(bench);
}
