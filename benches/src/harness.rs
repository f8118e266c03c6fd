//! Times the contenders of a row in alternation, so that drift in the machine's speed cancels out.

use std::hint::black_box;

use crate::host::{print, seconds};

const ROUNDS: usize = 25;
const ROUND_SECONDS: f64 = 2e-4;
/// A slow contender sits out the rounds after it has had this long.
const MOST_SECONDS: f64 = 0.5;

/// Something to time beside our kernel.
pub struct Rival<'a> {
    name: &'static str,
    role: Role,
    /// Gives the mean seconds of so many calls.
    time: Box<dyn FnMut(u64) -> f64 + 'a>,
    /// The share of one call that matches one call of ours.
    scale: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Peer,
    Limit,
}

impl<'a> Rival<'a> {
    pub fn peer<R>(name: &'static str, mut call: impl FnMut() -> R + 'a) -> Self {
        let time = move |calls| {
            let start = seconds();
            (0..calls).for_each(|_| drop(black_box(black_box(&mut call)())));
            (seconds() - start) / calls as f64
        };
        Self::timed_by(name, time)
    }

    /// A peer that reports its own mean seconds for so many calls.
    pub fn timed_by(name: &'static str, time: impl FnMut(u64) -> f64 + 'a) -> Self {
        Self { name, role: Role::Peer, time: Box::new(time), scale: 1.0 }
    }

    pub fn time(&mut self, calls: u64) -> f64 {
        (self.time)(calls)
    }

    pub fn limit<R>(name: &'static str, scale: f64, call: impl FnMut() -> R + 'a) -> Self {
        Self { role: Role::Limit, scale, ..Self::peer(name, call) }
    }

    /// Warms up, and finds how many calls fill a round.
    fn calibrate(&mut self) -> u64 {
        let mut calls = 1;
        while self.time(calls).min(self.time(calls)) * (calls as f64) < ROUND_SECONDS {
            calls *= 2;
        }
        calls
    }
}

pub struct Bench {
    filters: Vec<String>,
    rows_with_peers: usize,
    behind: Vec<(f64, String)>,
}

impl Bench {
    pub fn new(filters: Vec<String>) -> Self {
        let (backend, peak) = (policy_kernels::backend(), crate::limits::peak_gflops());
        let bits = policy_kernels::vector_bits();
        print(&format!(
            "Backend {backend}, {bits}-bit registers; f32 multiply-add peak {peak:.0} GFLOP/s.\n"
        ));
        print(
            "| Row | Ours | Each peer's time over ours | The limit's time over ours |\n|---|--:|---|---|",
        );
        Self { filters, rows_with_peers: 0, behind: Vec::new() }
    }

    pub fn wants(&self, name: &str) -> bool {
        self.filters.iter().all(|filter| filter.split('|').any(|choice| name.contains(choice)))
    }

    /// Times `ours`, which must succeed, and prints its row. Each time is the best of the rounds.
    pub fn row<'a, R>(
        &mut self,
        name: &str,
        mut ours: impl FnMut() -> Result<R, policy_kernels::Error>,
        rivals: impl FnOnce() -> Vec<Rival<'a>>,
    ) {
        if !self.wants(name) {
            return;
        }
        let mut all: Vec<Rival<'_>> = rivals();
        all.insert(
            0,
            Rival::peer("ours", move || ours().expect("the benchmark's arguments are valid")),
        );
        let calls: Vec<u64> = all.iter_mut().map(Rival::calibrate).collect();
        let mut times = vec![f64::INFINITY; all.len()];
        for round in 0..ROUNDS {
            for ((rival, &calls), best) in all.iter_mut().zip(&calls).zip(&mut times) {
                if round == 0 || *best * (round as f64) < MOST_SECONDS {
                    *best = best.min(rival.time(calls) * rival.scale);
                }
            }
        }
        let ratios = |role| {
            let rivals =
                all.iter().zip(&times).skip(1).filter(move |(rival, _)| rival.role == role);
            rivals.map(|(rival, time)| (rival.name, time / times[0]))
        };
        let peers: Vec<_> =
            ratios(Role::Peer).map(|(name, ratio)| format!("{name} {ratio:.2}x")).collect();
        let limits: Vec<_> = ratios(Role::Limit)
            .map(|(name, ratio)| format!("{name} {:.0}%", 100.0 * ratio))
            .collect();
        print(&format!(
            "| {name} | {} | {} | {} |",
            duration(times[0]),
            peers.join(", "),
            limits.join(", ")
        ));

        if let Some((peer, ratio)) = ratios(Role::Peer).min_by(|a, b| a.1.total_cmp(&b.1)) {
            self.rows_with_peers += 1;
            if ratio < 1.0 {
                self.behind.push((ratio, format!("{name}: {peer} {ratio:.2}x")));
            }
        }
    }

    pub fn summarize(mut self) {
        print(&format!(
            "\nBehind a peer in {} of {} rows.",
            self.behind.len(),
            self.rows_with_peers
        ));
        self.behind.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.behind.iter().for_each(|(_, row)| print(&format!("- {row}")));
    }
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-6 => format!("{:.1} ns", seconds * 1e9),
        ..1e-3 => format!("{:.2} µs", seconds * 1e6),
        _ => format!("{:.2} ms", seconds * 1e3),
    }
}
