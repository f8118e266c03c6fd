use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use policy_kernels::formats::onnx;
use policy_kernels::linalg::Activation;
use policy_kernels::nn::{Layer, Network};
use policy_kernels::policy::{Head, Policy};

use crate::support::{assert_says, fixture, folder, json, model, numbers, recordings, worst_error};

fn start(words: &str, paths: &[&Path]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_policy-kernels"));
    command.args(words.split_whitespace()).args(paths);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// What it printed if it succeeded, or else its error.
pub fn run(words: &str, paths: &[&Path], input: &str) -> Result<String, String> {
    let mut child = start(words, paths);
    // It may fail before it reads.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    match output.status.code() {
        Some(0) => Ok(String::from_utf8(output.stdout).unwrap()),
        Some(1) => Err(String::from_utf8(output.stderr).unwrap()),
        _ => panic!("{output:?}"),
    }
}

pub fn converted(name: &str, test: &str) -> PathBuf {
    let path = folder(test).join("policy.safetensors");
    run("convert", &[&model(name), &path], "").unwrap();
    path
}

#[test]
fn act_carries_state_and_takes_any_separator_and_line_end() {
    let (path, recorded) = (converted("rsl_rl_lstm", "act"), &recordings()["rsl_rl_lstm"]);
    let seen = &recorded.observations;
    let plain = run("act", &[&path], seen).unwrap();
    assert!(worst_error(&numbers(&plain), &numbers(&recorded.actions)) < 1e-5);
    for variant in [
        seen.replace(' ', ","),
        seen.replace(' ', ", ").replace('\n', ",\r\n"),
        seen.replace(' ', "\t").replace('\n', "\r"),
        format!("\u{feff}{}", seen.replace('\n', "\n \n").trim_end()),
    ] {
        assert_eq!(run("act", &[&path], &variant).unwrap(), plain, "{variant:?}");
    }
}

#[test]
fn act_names_the_line_that_it_cannot_read() {
    let path = converted("skrl_old", "bad_lines");
    for bad in ["1 2 3", "1 2 3 x", "1,,3,4", "1,5 2,5", "1 2 3 nan", "1\0 2 3 4"] {
        assert_says(
            &run("act", &[&path], &format!("1 2 3 4\r\n\r\n{bad}")).unwrap_err(),
            "line 3: ",
        );
    }
}

#[test]
fn act_answers_each_line_at_once_and_leaves_quietly_when_its_reader_does() {
    let mut child = start("act", &[&converted("skrl_old", "pipe")]);
    let (mut input, mut answers) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    for line in ["1 2 3 4\r", "1 2 3 4\n"] {
        input.write_all(line.as_bytes()).unwrap();
        let answer = BufReader::new(&mut answers).lines().next().unwrap().unwrap();
        assert_eq!(numbers(&answer).len(), 2);
    }
    drop(answers);
    input.write_all(b"1 2 3 4\n").unwrap();
    drop(input);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn act_runs_a_policy_in_double_precision() {
    let path = folder("f64").join("policy.safetensors");
    let layers = [Layer::dense(1, Activation::Identity)];
    let policy = Policy::new(Network::new(1, &layers), &[1.0, 1e-12], Head::Plain, None).unwrap();
    fs::write(&path, onnx::policy_file::<f64, _>(&policy).unwrap()).unwrap();
    assert_eq!(run("act", &[&path], "1").unwrap(), "1.000000000001\n");
}

#[test]
fn inspect_prints_the_layers_flash_and_ram() {
    let path = converted("rsl_rl_gru", "inspect");
    let printed = run("inspect", &[&path], "").unwrap();
    let flash = format!("flash        {} bytes", fs::metadata(&path).unwrap().len());
    for expected in ["4, scaled", "GRU 4 -> 5", "dense 5 -> 6, elu", &flash, "40 state"] {
        assert_says(&printed, expected);
    }
}

#[test]
fn a_state_dict_converts_with_its_settings_and_goes_on_to_onnx() {
    let (folder, recorded) = (folder("state_dict"), json("policies.json"));
    let (exported, path) = (folder.join("policy.onnx"), folder.join("policy.safetensors"));
    let text =
        |rows: &serde_json::Value| rows.to_string().replace("],", "\n").replace(['[', ']'], "");
    for (name, settings) in [
        ("sac", "sac --low=-2,0 --high=2,0.5"),
        ("ppo", "PPO --low -2,0 --high 2,0.5"),
        ("dqn", "dqn"),
    ] {
        let source = fixture(&format!("{name}.safetensors"));
        assert_says(&run("convert", &[&source, &path], "").unwrap_err(), "--algorithm");
        run(&format!("convert --algorithm {settings}"), &[&source, &exported], "").unwrap();
        run("convert", &[&exported, &path], "").unwrap();
        let found = run("act", &[&path], &text(&recorded[name]["observations"])).unwrap();
        let expected = numbers(&text(&recorded[name]["actions"]).replace(',', " "));
        assert!(worst_error(&numbers(&found), &expected) < 1e-5, "{name}");
    }
    run("convert", &[&fixture("imports/sac_noted.safetensors"), &path], "").unwrap();
    run("convert", &[&path, &exported], "").unwrap();
}

#[test]
fn a_failed_convert_leaves_the_output_as_it_was() {
    let folder = folder("failure");
    let path = folder.join("policy.onnx");
    fs::write(&path, "earlier").unwrap();
    for (words, source, expected) in [
        ("convert", model("refused/residual"), "skip connections"),
        ("convert", model("gru_old"), "recurrent"),
        ("convert", model("absent"), "absent.onnx: "),
        ("convert", fixture("mistake.pth"), "torch.onnx.export"),
        ("convert", fixture("checkpoint_v1.safetensors"), "checkpoint"),
        ("convert", path.clone(), "write to another"),
        ("convert --low=0", model("skrl_old"), "no option but --output"),
        ("convert --output=x", fixture("dqn.safetensors"), "only for an ONNX model"),
    ] {
        assert_says(&run(words, &[&source, &path], "").unwrap_err(), expected);
    }
    assert_eq!(fs::read(&path).unwrap(), b"earlier");
    assert_eq!(fs::read_dir(folder).unwrap().count(), 1);
}

#[test]
fn each_command_has_help_and_explains_misuse() {
    for command in ["convert", "inspect", "act"] {
        let usage = format!("usage: policy-kernels {command}");
        assert_says(&run(&format!("{command} --help"), &[], "").unwrap(), &usage);
        assert_says(&run(command, &[], "").unwrap_err(), &usage);
        assert_says(&run(&format!("{command} --wrong"), &[], "").unwrap_err(), "--wrong");
    }
    assert_says(&run("--help", &[], "").unwrap(), "inspect");
    assert_says(&run("fly", &[], "").unwrap_err(), "no command");
    for source in [model("skrl_old"), fixture("dqn.safetensors")] {
        assert_says(&run("act", &[&source], "").unwrap_err(), "`policy-kernels convert`");
    }
}
