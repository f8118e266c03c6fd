// Draws what the worker reports, and passes the controls on to it.

/** @import { Frame, Order, Report } from "./worker.js" */

/** The episodes of each stage. */
const EPISODES = { training: 50, changed: 0, adapting: 75 };
const NOT_DOWNLOADED = "A part of this page could not be downloaded.";
/** @type {Record<string, string>} */
const FAILURES = {
  LOAD_FAILED: NOT_DOWNLOADED,
  UNSUPPORTED: "This page needs WebAssembly with SIMD, which this browser lacks or has switched off.",
  OUT_OF_MEMORY: "This browser has too little memory left to train.",
};

const element = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const signed = (/** @type {number} */ value) => `${Math.round(value)}`.replace("-", "−");

/** What the page shows now. The `seed` is that of the last start, whatever the field has since been given. */
const shown = {
  run: 0,
  seed: 0,
  stage: /** @type {keyof typeof EPISODES} */ ("training"),
  isPaused: false,
  returns: /** @type {number[]} */ ([]),
  /** What the trained policy earns on the changed pendulum, before and after adapting. */
  scores: /** @type {{changed?: number, adapting?: number}} */ ({}),
};
/** @type {Worker} */
let worker;

/**
 * Changes text only if it differs, since a screen reader speaks every change to the status.
 * @param {string} id
 * @param {string} text
 */
function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/** @param {string} reason */
function fail(reason) {
  worker?.terminate();
  dispatchEvent(new CustomEvent("failure", { detail: reason }));
}

/** The download may also end after the page has said that it takes too long. */
function showReady() {
  dispatchEvent(new Event("ready"));
  document.body.className = "";
  element("retry").hidden = true;
  element("start").disabled = element("seed").disabled = false;
  write("status", "Ready.");
}

function recentReturn() {
  const recent = shown.returns.slice(-10);
  return signed(recent.reduce((sum, earned) => sum + earned, 0) / recent.length);
}

function statusText() {
  const { seed, stage, isPaused, returns, scores } = shown;
  if (isPaused) return `Paused, with seed ${seed}.`;
  if (stage === "training") {
    const isDone = returns.length === EPISODES.training;
    return isDone ? `Trained with seed ${seed}: return ${recentReturn()}.` : `Training with seed ${seed}.`;
  }
  if (scores.changed === undefined) return "Trying the changed pendulum.";
  if (stage === "changed") return `Changed: return ${signed(scores.changed)}.`;
  if (scores.adapting === undefined) return `Adapting, from ${signed(scores.changed)}.`;
  return `Adapted: return ${signed(scores.adapting)}, from ${signed(scores.changed)}.`;
}

function showStatus() {
  const isTrained = shown.stage !== "training" || shown.returns.length === EPISODES.training;
  element("build").hidden = !isTrained;
  element("introduction").hidden = isTrained;
  element("adapt").disabled = shown.scores.changed === undefined;
  write("pause", shown.isPaused ? "Resume" : "Pause");
  write("status", statusText());
}

function showCurve() {
  const lowest = 600 * Math.floor(Math.min(-1800, ...shown.returns) / 600);
  write("lowest", signed(lowest));
  write("middle", signed(lowest / 2));
  const episodes = EPISODES[shown.stage] || EPISODES.adapting;
  write("last", `${episodes}`);
  write("whose", shown.stage === "training" ? ` with seed ${shown.seed}` : " on the changed pendulum");
  const points = shown.returns.map((earned, index) => `${index / (episodes - 1)},${earned / lowest}`);
  element("curve").setAttribute("points", points.join(" "));
}

/** @param {Frame} frame */
function showFrame({ angle, torque, returns, steps, milliseconds, score }) {
  element("rod").setAttribute("transform", `rotate(${(-angle * 180) / Math.PI})`);
  element("torque").setAttribute("x2", `${30 * torque}`);
  if (score !== undefined && shown.stage !== "training") {
    shown.scores[shown.stage] = score;
    showStatus();
  }
  if (returns.length === shown.returns.length) return;
  shown.returns = returns;
  showCurve();
  showStatus();
  write(
    "figures",
    `${steps} steps, ${Math.round((1000 * milliseconds) / steps)} µs each, recent return ${recentReturn()}`,
  );
}

/** @param {Order} order */
function send(order) {
  worker.postMessage(order);
  showStatus();
}

/** @param {keyof typeof EPISODES} stage */
function begin(stage) {
  const scores = stage === "adapting" ? { changed: shown.scores.changed } : {};
  Object.assign(shown, { run: shown.run + 1, stage, isPaused: false, returns: [], scores });
  if (stage === "training") element("mass").valueAsNumber = element("length").valueAsNumber = 1;
  const build = { mass: element("mass").valueAsNumber, length: element("length").valueAsNumber };
  for (const [name, value] of Object.entries(build)) write(`${name}-value`, value.toFixed(1));
  element("rod").setAttribute("y2", `${-80 * build.length}`);
  element("rod").setAttribute("stroke-width", `${16 * Math.sqrt(build.mass / build.length)}`);
  write("figures", "");
  showCurve();
  send({
    run: shown.run,
    seed: shown.seed,
    episodes: EPISODES[stage],
    build: stage === "training" ? undefined : build,
  });
}

element("controls").addEventListener("submit", (event) => {
  event.preventDefault();
  shown.seed = element("seed").valueAsNumber;
  write("start", "Restart");
  element("pause").disabled = false;
  begin("training");
});

element("build").addEventListener("change", () => begin("changed"));
element("build").addEventListener("submit", (event) => {
  event.preventDefault();
  begin("adapting");
});

element("pause").addEventListener("click", () => {
  shown.isPaused = !shown.isPaused;
  // Resuming goes on with the old seed, and the field should not say otherwise.
  if (!shown.isPaused) element("seed").valueAsNumber = shown.seed;
  send({ paused: shown.isPaused });
});

try {
  worker = new Worker("worker.js", { type: "module" });
  // A script that did not load gives a plain event, and one that threw gives an `ErrorEvent`.
  worker.addEventListener("error", (event) =>
    fail(event instanceof ErrorEvent ? "Training stopped on an error." : NOT_DOWNLOADED),
  );
  worker.addEventListener("message", (/** @type {MessageEvent<Report>} */ { data }) => {
    if ("ready" in data) showReady();
    else if ("failure" in data) fail(FAILURES[data.failure] ?? "Training stopped on an error.");
    else if (data.run === shown.run) showFrame(data);
  });
} catch {
  fail("This browser does not let the page start a worker.");
}
