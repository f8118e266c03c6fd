// Times a policy's step beside onnxruntime-web's WebAssembly backend, on one thread.
//
// Usage: node bench/step.js FOLDER    after `npm run build` and `npm install --no-save onnxruntime-web`
// The folder has each NAME.onnx, and NAME.in with an observation a line. `policy-kernels` must be on the PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";

import * as ort from "onnxruntime-web";
import { Policy } from "policy-kernels";

const ROUNDS = 40;
const STEPS = 500;

/** Each runner takes all the observations in turn, from a cleared state, and gives the last action. */
async function ours(model) {
  const folder = mkdtempSync(join(tmpdir(), "policy-"));
  execFileSync("policy-kernels", ["convert", model, join(folder, "policy.safetensors")], { stdio: "pipe" });
  const policy = await Policy.load(join(folder, "policy.safetensors"));
  rmSync(folder, { recursive: true });
  return (observations) => {
    let action;
    policy.reset();
    for (const observation of observations) action = policy.act(observation);
    return action;
  };
}

/** The first input and output are the observation and the action, and the others are the state. */
async function theirs(model) {
  const session = await ort.InferenceSession.create(readFileSync(model), { executionProviders: ["wasm"] });
  const zeros = ({ shape }) => {
    const dimensions = shape.map((size) => (typeof size === "number" ? size : 1));
    return new ort.Tensor(new Float32Array(dimensions.reduce((a, b) => a * b)), dimensions);
  };
  const [[input, ...stateIn], [output, ...stateOut]] = [session.inputNames, session.outputNames];
  return async (observations) => {
    const feeds = Object.fromEntries(session.inputMetadata.map((about) => [about.name, zeros(about)]));
    let results;
    for (const observation of observations) {
      feeds[input].data.set(observation);
      results = await session.run(feeds);
      stateIn.forEach((name, index) => (feeds[name] = results[stateOut[index]]));
    }
    return results[output].data;
  };
}

const folder = process.argv[2];
assert.ok(folder, "usage: node bench/step.js FOLDER");
ort.env.wasm.numThreads = 1;
console.log("policy      ours, µs  onnxruntime-web, µs  ratio");
for (const file of readdirSync(folder).filter((name) => name.endsWith(".onnx"))) {
  const name = basename(file, ".onnx");
  const lines = readFileSync(join(folder, `${name}.in`), "utf8")
    .trim()
    .split("\n");
  const rows = lines.map((line) => Float32Array.from(line.trim().split(/\s+/)));
  const observations = Array.from({ length: STEPS }, (_, step) => rows[step % rows.length]);
  const runners = [await ours(join(folder, file)), await theirs(join(folder, file))];

  const [found, expected] = [await runners[0](rows), await runners[1](rows)];
  assert.ok(
    found.every((value, index) => Math.abs(value - expected[index]) < 1e-4),
    `${name}: the actions differ`,
  );
  // The two take turns, and each keeps its best round, so that other load counts against neither.
  const best = [Infinity, Infinity];
  for (let round = 0; round < 2 * ROUNDS; round++) {
    const start = performance.now();
    await runners[round % 2](observations);
    best[round % 2] = Math.min(best[round % 2], (1000 * (performance.now() - start)) / STEPS);
  }
  const columns = [best[0], best[1], best[1] / best[0]].map((value, index) =>
    value.toFixed(2).padStart([10, 21, 7][index]),
  );
  console.log(name.padEnd(10) + columns.join(""));
}
