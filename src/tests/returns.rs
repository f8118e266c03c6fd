//! N-step returns, GAE and V-trace against their definitions as forward sums.

use super::support::*;
use crate::returns::{Trajectory, VTrace, gae, n_step, standardize, vtrace};

test_everywhere!(
    estimates_match_their_definitions,
    standardizing_matches_its_formula,
    known_values_are_right,
    nan_stays_in_its_episode,
    bad_arguments_are_refused
);

fn estimates_match_their_definitions<T: Real>() {
    let mut rng = rng(14);
    for len in lengths().chain([8_200]) {
        let place = PLACES[len % 4];
        let inputs = [(); 4].map(|()| Guarded::new(&uniform::<T>(len, 1.0, &mut rng), place));
        let [terminated, truncated] = [(); 2].map(|()| {
            Guarded::new(&(0..len).map(|_| rng.random_bool(0.05)).collect::<Vec<_>>(), place)
        });
        let steps = Trajectory {
            rewards: &inputs[0],
            next_values: &inputs[1],
            terminated: &terminated,
            truncated: &truncated,
        };
        let [r, next, value, log_ratio] = inputs.each_ref().map(|values| widen(values));
        let [mut first, mut second] = [(); 2].map(|()| Guarded::new(&inputs[0], place));

        let episode_end =
            |t: usize| (t..len).find(|&k| terminated[k] || truncated[k]).unwrap_or(len - 1);
        let follows = |t: usize| if terminated[t] { 0.0 } else { 0.9 * next[t] };
        let each = |at: &dyn Fn(usize) -> f64| (0..len).map(at).collect::<Vec<_>>();
        let trace = |t: usize,
                     weight: &dyn Fn(usize) -> f64,
                     decay: &dyn Fn(usize) -> f64|
         -> f64 {
            (t..=episode_end(t))
                .map(|k| {
                    (t..k).map(decay).product::<f64>() * weight(k) * (r[k] + follows(k) - value[k])
                })
                .sum()
        };

        for n in [1, 2, 5, usize::MAX] {
            n_step(&mut first, &steps, T::of(0.9), n).unwrap();
            let window = |t: usize| {
                let last = episode_end(t).min(t.saturating_add(n - 1));
                (t..=last)
                    .map(|k| {
                        0.9_f64.powi((k - t) as i32)
                            * (r[k] + if k == last { follows(k) } else { 0.0 })
                    })
                    .sum()
            };
            assert_close(&first, &each(&window), 20.0);
        }

        gae(&mut first, &mut second, &steps, &inputs[2], T::of(0.9), T::of(0.8)).unwrap();
        assert_close(&first, &each(&|t| trace(t, &|_| 1.0, &|_| 0.72)), 20.0);
        assert_close(&second, &each(&|t| trace(t, &|_| 1.0, &|_| 0.72) + value[t]), 20.0);

        let settings =
            VTrace { lambda: T::of(0.8), max_rho: T::of(1.5), ..VTrace::new(T::of(0.9)) };
        vtrace(&mut first, &mut second, &steps, &inputs[2], &inputs[3], &settings).unwrap();
        let rho = |t: usize| log_ratio[t].exp().min(1.5);
        let correction = |t| trace(t, &rho, &|k| 0.72 * log_ratio[k].exp().min(1.0));
        let later = |t| if t < episode_end(t) { 0.9 * correction(t + 1) } else { 0.0 };
        assert_close(&first, &each(&|t| rho(t) * (r[t] + follows(t) + later(t) - value[t])), 30.0);
        assert_close(&second, &each(&|t| value[t] + correction(t)), 20.0);
    }
}

fn standardizing_matches_its_formula<T: Real>() {
    // At the smaller scale, the 1e-8 that is added to the deviation shows.
    for (len, reach) in lengths().skip(4).zip([5.0, 1e-7].into_iter().cycle()) {
        let mut values = Guarded::new(&uniform::<T>(len, reach, &mut rng(16)), PLACES[len % 4]);
        let x = widen(&values);
        let mean = x.iter().sum::<f64>() / len as f64;
        let deviation =
            (x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (len - 1) as f64).sqrt();
        standardize(&mut values);
        assert_close(
            &values,
            &x.iter().map(|x| (x - mean) / (deviation + 1e-8)).collect::<Vec<_>>(),
            8.0,
        );
    }
}

fn known_values_are_right<T: Real>() {
    let (rewards, values, next_values) =
        (&[T::ONE; 3], narrow::<T>(&[0.5, 0.6, 0.7]), &narrow::<T>(&[0.6, 2.0, 0.8]));
    let (middle, none, [mut advantages, mut targets]) =
        (&[false, true, false], &[false; 3], [[T::ZERO; 3]; 2]);
    for (terminated, truncated, expected) in
        [(none, middle, [2.624, 2.2, 1.02]), (middle, none, [1.328, 0.4, 1.02])]
    {
        let steps = Trajectory { rewards, next_values, terminated, truncated };
        gae(&mut advantages, &mut targets, &steps, &values, T::of(0.9), T::of(0.8)).unwrap();
        assert_close(&advantages, &expected, 4.0);
    }
    for (batch, expected) in [
        (&[3.0][..], &[3.0][..]),
        (&[2.0, 2.0], &[0.0, 0.0]),
        (&[1e4, 1e4 + 1.0, 1e4 + 2.0], &[-1.0, 0.0, 1.0]),
    ] {
        let mut batch = narrow::<T>(batch);
        standardize(&mut batch);
        assert_within(&batch, expected, 1e-7);
    }
}

fn nan_stays_in_its_episode<T: Real>() {
    for end in 0..11 {
        let (mut rewards, mut next_values, mut terminated) =
            ([T::ZERO; 12], [T::ZERO; 12], [false; 12]);
        (rewards[11], next_values[end], terminated[end]) = (T::NAN, T::NAN, true);
        let steps = Trajectory {
            rewards: &rewards,
            next_values: &next_values,
            terminated: &terminated,
            truncated: &[false; 12],
        };
        let (expected, [mut first, mut second]) = (
            core::array::from_fn::<_, 12, _>(|t| if t > end { NAN } else { 0.0 }),
            [[T::ONE; 12]; 2],
        );
        gae(&mut first, &mut second, &steps, &[T::ZERO; 12], T::ONE, T::ONE).unwrap();
        assert_close(&first, &expected, 0.0);
        vtrace(
            &mut first,
            &mut second,
            &steps,
            &[T::ZERO; 12],
            &[T::INFINITY; 12],
            &VTrace::new(T::ONE),
        )
        .unwrap();
        assert_close(&first, &expected, 0.0);
        n_step(&mut first, &steps, T::ONE, 12).unwrap();
        assert_close(&first, &expected, 0.0);
    }
}

fn bad_arguments_are_refused<T: Real>() {
    let (two, one) = (&[T::ONE; 2], T::ONE);
    let steps = Trajectory {
        rewards: two,
        next_values: two,
        terminated: &[false; 2],
        truncated: &[false; 2],
    };
    assert_refused("n", 2, |out| n_step(out, &steps, one, 0));
    assert_refused("out", 3, |out| n_step(out, &steps, one, 1));
    assert_refused("gamma", 2, |out| n_step(out, &steps, T::TWO, 1));
    assert_refused("next_values", 2, |out| {
        n_step(out, &Trajectory { next_values: &[], ..steps }, one, 1)
    });
    assert_refused("terminated", 2, |out| {
        n_step(out, &Trajectory { terminated: &[], ..steps }, one, 1)
    });
    assert_refused("truncated", 2, |out| {
        n_step(out, &Trajectory { truncated: &[], ..steps }, one, 1)
    });
    assert_refused("advantages", 3, |out| gae(out, &mut [one; 2], &steps, two, one, one));
    assert_refused("targets", 2, |out| gae(out, &mut [], &steps, two, one, one));
    assert_refused("values", 2, |out| gae(out, &mut [one; 2], &steps, &[], one, one));
    assert_refused("lambda", 2, |out| gae(out, &mut [one; 2], &steps, two, one, T::TWO));
    let settings = VTrace::new(one);
    assert_refused("log_ratios", 2, |out| {
        vtrace(out, &mut [one; 2], &steps, two, &[one, T::NAN], &settings)
    });
    assert_refused("log_ratios", 2, |out| {
        vtrace(out, &mut [one; 2], &steps, two, &[one], &settings)
    });
    assert_refused("max_rho", 2, |out| {
        vtrace(out, &mut [one; 2], &steps, two, two, &VTrace { max_rho: T::ZERO, ..settings })
    });
    assert_refused("max_c", 2, |out| {
        vtrace(out, &mut [one; 2], &steps, two, two, &VTrace { max_c: T::NAN, ..settings })
    });
}
