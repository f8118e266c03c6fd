use std::fs;
use std::path::PathBuf;

use policy_kernels::formats::onnx;

use crate::command::{converted, run};
use crate::support::{assert_says, numbers, with_policy, worst_error};

/// A converted model, a path for its integer form, and a file of 200 observations with their text.
fn files(name: &str, test: &str) -> ([PathBuf; 3], String) {
    let from = converted(name, test);
    let width = with_policy(&fs::read(&from).unwrap(), |policy| policy.observation_len());
    let value = |at: usize| {
        format!(
            "{}{}",
            (at as f32).powi(2).sin(),
            if (at + 1).is_multiple_of(width) { '\n' } else { ' ' }
        )
    };
    let text: String = (0..200 * width).map(value).collect();
    let [to, seen] = ["small.safetensors", "observations"].map(|name| from.with_file_name(name));
    fs::write(&seen, &text).unwrap();
    ([from, to, seen], text)
}

fn quantize([from, to, seen]: &[PathBuf; 3], options: &str) -> Result<String, String> {
    run(&format!("quantize {options}"), &[from, to, "--calibrate".as_ref(), seen], "")
}

#[test]
fn a_quantised_file_serves_the_other_commands() {
    for name in ["rsl_rl_gru", "sb3_sac_new", "rl_games_old", "sb3_dqn_new"] {
        let (paths, text) = files(name, "quantize");
        let expected = numbers(&run("act", &[&paths[0]], &text).unwrap());
        for (options, bits, bound) in [("", 8, 0.02), ("--bits 16", 16, 0.002)] {
            assert_says(
                &quantize(&paths, options).unwrap(),
                "on 150 observations, and tested on 50",
            );
            let found = numbers(&run("act", &[&paths[1]], &text).unwrap());
            let changed = found.iter().zip(&expected).filter(|(a, b)| a != b).count();
            let is_close = if name.contains("dqn") {
                changed <= 2
            } else {
                worst_error(&found, &expected) <= bound
            };
            assert!(is_close, "{name} at {bits} bits");
            let description = run("inspect", &[&paths[1]], "").unwrap();
            assert_says(&description, "16 fraction bits in an observation");
            assert!(
                description
                    .lines()
                    .any(|line| line.contains("weights of") && line.contains(&bits.to_string()))
            );
        }
        let exported =
            with_policy(&fs::read(&paths[1]).unwrap(), |policy| onnx::export(policy).err());
        assert_says(&exported.unwrap().to_string(), "it is quantised");
    }
}

#[test]
fn a_refusal_names_its_cause_and_writes_nothing() {
    let (paths, text) = files("skrl_old", "quantize_refusals");
    let refusal = |paths: &[PathBuf; 3], options| {
        let message = quantize(paths, options).unwrap_err();
        assert!(!paths[1].exists(), "{message}");
        message
    };
    assert_says(&refusal(&paths, "--tolerance 1e-7"), "over the tolerance");
    assert_says(&refusal(&paths, "--bits 12"), "8 or 16");
    assert_says(&refusal(&files("rsl_rl_lstm", "quantize_lstm").0, ""), "an LSTM");
    assert_says(&run("quantize", &[&paths[0], &paths[1]], "").unwrap_err(), "--calibrate");
    for (observations, expected) in [
        (String::new(), "at least 10, found 0"),
        ("1 2 3 4\n".repeat(20), "all the same"),
        (format!("{text}1 2 3"), "line 201: expected 4 numbers, found 3"),
        (format!("{text}\n1 2 3 nan"), "line 202: expected finite numbers"),
        (format!("a b c d\n{text}"), "line 1: expected numbers"),
    ] {
        fs::write(&paths[2], observations).unwrap();
        assert_says(&refusal(&paths, ""), expected);
    }

    fs::write(&paths[2], text).unwrap();
    quantize(&paths, "").unwrap();
    let [from, small, seen] = paths;
    assert_says(
        &refusal(&[small, from.with_file_name("twice"), seen.clone()], ""),
        "quantised already",
    );
    assert_says(&quantize(&[from, seen.clone(), seen], "").unwrap_err(), "one of the inputs");
}
