//! Times each kernel and learner beside its peers and the hardware's limit, in one run.

mod data;
mod harness;
mod host;
mod layout;
mod learners;
mod limits;
mod networks;
mod peers;
mod sinkhorn;
mod slices;

use harness::Bench;

/// The lengths that slice kernels are timed at.
const SIZES: [usize; 5] = [7, 64, 1_000, 4_096, 1_000_000];

/// Prints a table of the rows whose names contain every filter.
pub fn run(filters: Vec<String>) {
    let mut bench = Bench::new(filters);
    run_all::<f32>(&mut bench);
    run_all::<f64>(&mut bench);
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
