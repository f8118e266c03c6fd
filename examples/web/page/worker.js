// Trains off the page's thread. Each tick is one step of the shown pendulum, then some training.

const TICK_MILLISECONDS = 50;
const TRAINING_MILLISECONDS = 35;

let state;
let paused = false;
const page = {
  episode_ended: (earned) => state.returns.push(earned),
  pendulum_moved: (angle, torque) => Object.assign(state, { angle, torque }),
};
const loading = WebAssembly.instantiateStreaming(fetch("web.wasm"), { page });

function check(succeeded) {
  if (!succeeded) throw new Error("the learner refused a step");
}

/** Runs `work` with the module's exports. Any failure ends the session, and goes to the page. */
async function withModule(work) {
  try {
    work((await loading).instance.exports);
  } catch (error) {
    state = undefined;
    postMessage({ error: error.message });
  }
}

function tick({ show, train }) {
  if (!state || paused) return;
  check(show());
  const start = performance.now();
  while (state.returns.length < state.episodes && performance.now() - start < TRAINING_MILLISECONDS) {
    check(train());
    state.steps += 1;
  }
  state.milliseconds += performance.now() - start;
  postMessage(state);
}

onmessage = ({ data }) =>
  withModule(({ reset }) => {
    paused = data.paused ?? paused;
    if (data.seed === undefined) return;
    check(reset(data.seed));
    state = { episodes: data.episodes, returns: [], steps: 0, milliseconds: 0 };
  });
setInterval(() => state && withModule(tick), TICK_MILLISECONDS);
