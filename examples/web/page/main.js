// Draws what the worker reports, and passes the controls on to it.

const EPISODES = 50;
const element = (id) => document.getElementById(id);
const worker = new Worker("worker.js", { type: "module" });
let paused = false;

function setPaused(value) {
  paused = value;
  element("pause").textContent = paused ? "Resume" : "Pause";
  worker.postMessage({ paused });
}

element("controls").onsubmit = (event) => {
  event.preventDefault();
  worker.postMessage({ seed: element("seed").valueAsNumber, episodes: EPISODES });
  element("start").textContent = "Restart";
  element("pause").disabled = false;
  setPaused(false);
};
element("pause").onclick = () => setPaused(!paused);

worker.onmessage = ({ data: { error, angle, torque, returns, steps, milliseconds } }) => {
  if (error) {
    element("status").textContent = `Stopped: ${error}`;
    return;
  }
  element("rod").setAttribute("transform", `rotate(${(-angle * 180) / Math.PI})`);
  element("torque").setAttribute("x2", 30 * torque);
  const point = (earned, index) => `${50 + (490 * index) / (EPISODES - 1)},${20 + 230 * Math.min(1, earned / -1800)}`;
  element("curve").setAttribute("points", returns.map(point).join(" "));

  const recent = returns.slice(-10);
  const facts = [`${returns.length < EPISODES ? "Training" : "Trained"}: ${steps} steps`];
  if (steps > 0) facts.push(`${Math.round((1000 * milliseconds) / steps)} µs a step`);
  if (recent.length > 0) facts.push(`recent return ${Math.round(recent.reduce((a, b) => a + b) / recent.length)}`);
  element("status").textContent = facts.join(", ");
};
