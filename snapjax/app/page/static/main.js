// Joins the server, the panel and the 3D view. The page shows only what the server has confirmed.

import { paint } from "./paint.js";
import { $, CLASS_KEYS, showClasses, showClicks, showModes, showStatus, tell } from "./panel.js";
import { act, bytes, lastAnswered, nextState } from "./server.js";
import { NOTHING, Viewer } from "./viewer.js";

let state = { version: -1 };
let viewer = null;
/** The arrays that `paint` reads, as they arrive. */
const known = {};
const ramps = {};
const view = {
  mode: "height",
  chosen: null,
  hidden: new Set(),
  suggestion: null,
  marker: null,
  /** Which prediction `known` holds, and which version of the state is painted. */
  prediction: 0,
  painted: -1,
};

// One action at a time, in the order given, so that an undo follows the click that it undoes.
let [queue, waiting] = [Promise.resolve(), 0];
function run(task) {
  waiting++;
  tell("");
  showBusy();
  queue = queue.then(async () => {
    try {
      await task();
    } catch (error) {
      setAsking(false);
      tell(error.message, { error: true });
    }
    waiting--;
    showBusy();
  });
}

/** From an action's start until its colours are painted. */
function showBusy() {
  document.body.ariaBusy = waiting > 0 || view.painted < lastAnswered || state.busy;
}

async function suggest() {
  ask(null);
  const { point } = await act("suggest");
  if ($("question").hidden) return;
  ask(point);
  viewer.visit(point);
}

/** With null, nothing can be answered, so that a second key press does not label a place that nobody has seen. */
function ask(point) {
  view.suggestion = point;
  $("unknown").disabled = $("answers").inert = point === null;
  viewer?.ring(point);
}

function setAsking(asking) {
  $("question").hidden = !asking;
  if (asking) run(suggest);
  else ask(null);
}

function answer(name) {
  const point = view.suggestion;
  if (point === null) return;
  ask(null);
  run(async () => {
    await act("click", { point, name });
    await suggest();
  });
}

/** Add or rename a class, and choose it. */
function select(action, details) {
  run(async () => {
    view.chosen = (await act(action, details)).name;
    show();
  });
}

const handlers = {
  choose(name) {
    view.chosen = name;
    answer(name);
    show();
  },
  rename(row) {
    const old = state.classes[row].name;
    const name = prompt(`Rename "${old}". With the name of another class, its clicks join that one.`, old)?.trim();
    if (name && name !== old) select("rename", { row, name });
  },
  toggle(name) {
    if (!view.hidden.delete(name)) view.hidden.add(name);
    repaint();
  },
  visit: (click) => viewer.visit(click.point),
  remove: (click) => click && run(() => act("delete", { point: click.point })),
  onClick({ point, marker }, button) {
    if (button === 2) return handlers.remove(marker);
    if (button !== 0 || point === null) return;
    const name = view.chosen;
    if (name === null) tell("Add a class first, then click its points.");
    else run(() => act("click", { point, name }));
  },
  onHover({ point, marker }) {
    view.marker = marker;
    let text = "Click to label · drag to turn · right-drag to pan · wheel to zoom";
    if (marker) text = `Clicked: ${marker.name || "cannot tell"} · right-click to delete`;
    else if (point !== null) {
      text = `Height ${(viewer.cloud.position(point)[2] + state.scene.base).toFixed(2)} m`;
      const name = known.class && state.classes[known.class[point]]?.name;
      if (name) text += ` · ${name} · confidence ${(known.confidence[point] / 255).toFixed(2)}`;
    }
    $("under").textContent = text;
  },
};

function show() {
  showStatus(state, known);
  showClasses(state, view, handlers);
  showClicks(state, handlers);
  showModes(state, known, view.mode, ramps);
}

function repaint(mode = view.mode) {
  view.mode = [mode, "features", "height"].find((choice) => known[choice]);
  paint(viewer.cloud.rgba, view.mode, known, ramps, state.classes, view.hidden);
  viewer.cloud.upload(view.hidden.size ? `${view.prediction} ${[...view.hidden]}` : "");
  viewer.redraw();
  show();
}

/** Fetch what the state says is new, and draw it. */
async function catchUp() {
  const load = async (name) => new Uint8Array(await bytes(name));
  if (!viewer) {
    viewer = await Viewer.open($("view"), new Float32Array(await bytes("positions")), state.scene, handlers).catch(() => {
      throw new Error("This browser cannot draw in 3D. Turn on WebGL 2, or open this address in another browser.");
    });
    [known.height, ramps.height, ramps.confidence] = await Promise.all(["height", "heights", "confidences"].map(load));
    repaint();
  }
  for (const name of ["sensor", "features"].filter((name) => state.arrays.includes(name) && !known[name])) {
    known[name] = await load(name);
    repaint(name === "features" ? name : view.mode);
  }
  if (state.prediction !== view.prediction) {
    const both = state.prediction ? await load("prediction") : [];
    const first = !known.class;
    known.class = both.length ? both.subarray(0, both.length / 2) : null;
    known.confidence = both.length ? both.subarray(both.length / 2) : null;
    view.prediction = state.prediction;
    repaint(first ? "class" : view.mode);
  }
}

/** A class keeps its row when it is renamed, and stays chosen or hidden. */
function followRenames(before) {
  const now = new Map(before.map(({ name }, row) => [name, state.classes[row].name]));
  view.chosen = now.get(view.chosen) ?? view.chosen ?? state.classes[0]?.name ?? null;
  view.hidden = new Set([...view.hidden].map((name) => now.get(name)));
}

async function follow() {
  for (;;) {
    const before = state;
    state = await nextState(state.version, (text) => tell(text, { error: true }));
    followRenames(before.classes ?? []);
    if (!before.classes && !state.classes.length) $("name").focus();
    show();
    await catchUp();
    if (JSON.stringify(state.clicks) !== JSON.stringify(before.clicks)) viewer.mark(state.clicks);
    view.painted = state.version;
    showBusy();
  }
}

const buttons = {
  suggest: ["n", () => setAsking(true)],
  unknown: ["x", () => answer("")],
  stop: ["escape", () => setAsking(false)],
  undo: ["z", () => run(() => act("undo"))],
  save: ["s", () => run(async () => tell((await act("save", { keep: $("keep").checked })).message))],
  top: ["t", () => viewer?.showAll(90)],
  reset: ["r", () => viewer?.showAll()],
  keys: ["?", () => $("help").showModal()],
};
const keys = {
  a: () => $("name").focus(),
  "+": () => viewer?.resizeDots(1.25),
  "=": () => viewer?.resizeDots(1.25),
  "-": () => viewer?.resizeDots(0.8),
  delete: () => handlers.remove(view.marker),
  backspace: () => handlers.remove(view.marker),
};
for (const [id, [key, action]] of Object.entries(buttons)) {
  $(id).onclick = action;
  keys[key] = () => $(id).click();
}
for (const button of $("modes").children) {
  button.onclick = () => repaint(button.dataset.mode);
  keys[button.querySelector("kbd").textContent.toLowerCase()] = () => button.click();
}
CLASS_KEYS.forEach((key, index) => (keys[key] = () => state.classes[index] && handlers.choose(state.classes[index].name)));

addEventListener("keydown", (event) => {
  if (event.target === $("name")) {
    // Someone who has typed the last class, and points at the scan, means 1 as a shortcut.
    const choosing = !$("name").value && state.classes[CLASS_KEYS.indexOf(event.key)] && $("view").matches(":hover");
    if (!choosing && event.key !== "Escape") return;
    $("name").blur();
  }
  const key = event.key.toLowerCase();
  // On a French keyboard the digit keys type other signs.
  const action = keys[key] ?? keys[event.code.replace("Digit", "")];
  // Ctrl+Z and Ctrl+S are ours too. With Shift, Z means "redo", and must not take one more click away.
  const browsers = event.altKey || ((event.ctrlKey || event.metaKey) && (event.shiftKey || !"zs".includes(key)));
  if (!action || browsers || event.repeat || $("help").open) return;
  event.preventDefault();
  action();
});
$("view").addEventListener("pointerdown", () => {
  // A shortcut that was pressed on the way to the scan has landed in the field.
  const typed = $("name").value;
  if (typed.length === 1 && state.classes[CLASS_KEYS.indexOf(typed)]) {
    $("name").value = "";
    keys[typed]();
  }
  $("name").blur();
});

$("new-class").onsubmit = (event) => {
  event.preventDefault();
  const name = $("name").value.trim();
  $("name").value = "";
  // Several classes can be typed in a row. An empty line gives the keys back to the shortcuts.
  if (!name || view.suggestion !== null) $("name").blur();
  if (name) select("class", { name });
};

handlers.onHover(NOTHING);
follow().catch((error) => tell(error.message, { error: true }));
