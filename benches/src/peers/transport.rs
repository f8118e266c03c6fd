//! Other Sinkhorn solvers. Each is told the fewest iterations that meet the tolerance, so it pays for
//! no stopping test. One that does not get there is left out of the row.

use std::io::Write;
use std::process::{Command, Stdio};

use ndarray::{Array1, Array2};
use vyre_primitives::math::sinkhorn_iterate::sinkhorn_iterate_f64_into;

use crate::data::Number;
use crate::harness::Rival;
use crate::host::seconds;
use crate::sinkhorn::Case;

/// A peer that needs longer than this for one solve is given up on.
const PATIENCE_SECONDS: f64 = 1.0;

pub fn of<T: Number>(case: &Case) -> Vec<Rival<'_>> {
    // vyre has only `f64`, and wass only `f32`. Each enters every row whose tolerance it can meet.
    let (cost, weights) = (case.cost::<f32>(), Array1::from(case.weights::<f32>()));
    let cost = Array2::from_shape_vec((case.size, case.size), cost).expect("the cost is square");
    let wass = |solve: fn(&_, &_, &_, f32, usize) -> (Array2<f32>, f32)| {
        let (cost, weights) = (cost.clone(), weights.clone());
        move |iterations| {
            solve(&weights, &weights, &cost, case.epsilon as f32, iterations)
                .0
                .into_raw_vec_and_offset()
                .0
        }
    };
    let peers = [
        fewest("vyre", case, vyre(case)),
        fewest("wass", case, wass(wass::sinkhorn)),
        fewest("wass log", case, wass(wass::sinkhorn_log)),
        pot::<T>(case),
    ];
    peers.into_iter().flatten().collect()
}

fn fewest<'a, T: Number>(
    name: &'static str,
    case: &Case,
    mut solve: impl FnMut(usize) -> Vec<T> + 'a,
) -> Option<Rival<'a>> {
    let (mut too_few, mut enough) = (0, 1);
    loop {
        let start = seconds();
        if case.is_met_by(&solve(enough)) {
            break;
        }
        if seconds() - start > PATIENCE_SECONDS / 2.0 {
            return None;
        }
        (too_few, enough) = (enough, 2 * enough);
    }
    while enough - too_few > 1 + enough / 50 {
        let middle = too_few.midpoint(enough);
        *(if case.is_met_by(&solve(middle)) { &mut enough } else { &mut too_few }) = middle;
    }
    Some(Rival::peer(name, move || solve(enough)))
}

fn vyre(case: &Case) -> impl FnMut(usize) -> Vec<f64> {
    let (weights, mut u, mut v, mut spare) =
        (case.weights::<f64>(), Vec::new(), Vec::new(), Vec::new());
    move |iterations| {
        let mut kernel: Vec<f64> =
            case.cost.iter().map(|cost| (-cost / case.epsilon).exp()).collect();
        sinkhorn_iterate_f64_into(
            &kernel,
            &weights,
            &weights,
            f64::MIN_POSITIVE,
            iterations as u32,
            &mut u,
            &mut v,
            &mut spare,
        );
        for (row, u) in kernel.chunks_mut(case.size).zip(&u) {
            row.iter_mut().zip(&v).for_each(|(entry, v)| *entry *= u * v);
        }
        kernel
    }
}

/// POT times itself, in the Python that `POT_PYTHON` names.
fn pot<'a, T>(case: &Case) -> Option<Rival<'a>> {
    let mut command = Command::new(std::env::var_os("POT_PYTHON")?);
    command.args(["-c", include_str!("pot.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().expect("POT_PYTHON names a program");
    let Case { cost, epsilon, tolerance, .. } = case;
    let problem =
        format!("[{cost:?}, {epsilon}, {tolerance}, {}, {PATIENCE_SECONDS}]", 8 * size_of::<T>());
    let mut input = child.stdin.take().expect("its input is piped");
    input.write_all(problem.as_bytes()).expect("Python reads the problem");
    drop(input);
    let output = child.wait_with_output().expect("Python ends");
    let seconds: f64 = String::from_utf8_lossy(&output.stdout)
        .trim()
        .parse()
        .expect("Python has POT, and prints a time");
    seconds.is_finite().then(|| Rival::timed_by("POT", move |_| seconds))
}
