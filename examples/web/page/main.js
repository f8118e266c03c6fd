// Draws what the worker reports, and passes the controls on to it.

/** @import { Frame, Order, Report } from "./worker.js" */

const EPISODES = 50;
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
const shown = { run: 0, seed: 0, isPaused: false, returns: /** @type {number[]} */ ([]) };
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

function showStatus() {
  const { seed, isPaused, returns } = shown;
  write("pause", isPaused ? "Resume" : "Pause");
  if (isPaused) write("status", `Paused, with seed ${seed}.`);
  else if (returns.length < EPISODES) write("status", `Training with seed ${seed}.`);
  else write("status", `Trained with seed ${seed}: return ${recentReturn()}.`);
}

function showCurve() {
  const lowest = 600 * Math.floor(Math.min(-1800, ...shown.returns) / 600);
  write("lowest", signed(lowest));
  write("middle", signed(lowest / 2));
  write("whose", ` with seed ${shown.seed}`);
  const points = shown.returns.map((earned, index) => `${index / (EPISODES - 1)},${earned / lowest}`);
  element("curve").setAttribute("points", points.join(" "));
}

/** @param {Frame} frame */
function showFrame({ angle, torque, returns, steps, milliseconds }) {
  element("rod").setAttribute("transform", `rotate(${(-angle * 180) / Math.PI})`);
  element("torque").setAttribute("x2", `${30 * torque}`);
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

element("controls").addEventListener("submit", (event) => {
  event.preventDefault();
  Object.assign(shown, { run: shown.run + 1, seed: element("seed").valueAsNumber, isPaused: false, returns: [] });
  write("start", "Restart");
  write("figures", "");
  element("pause").disabled = false;
  showCurve();
  send({ run: shown.run, seed: shown.seed, episodes: EPISODES });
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
