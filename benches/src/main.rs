//! Runs the rows whose names contain every argument.

fn main() {
    benches::run(std::env::args().skip(1).collect());
}
