// Joins the server, the panel and the views. The page shows only what the server has stored.

import { run, waiting, watchers } from "./actions.js";
import { clamp } from "./camera.js";
import { editClass, listenForNames } from "./class_forms.js";
import { Cloud } from "./cloud.js";
import { detailFor } from "./detail.js";
import { $, showMiss, tell } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { showClasses, showLabels, showModes, showStatus, showTool, showUnder } from "./panel.js";
import { act, json, lastAnswered, nextState, reconnect } from "./server.js";
import { Slab } from "./slab.js";
import { Stage } from "./stage.js";
import { Suggestions } from "./suggestions.js";

const cloud = new Cloud();
let [state, stage, suggestions, labels] = [{ version: -1 }, null, null, []];
/** What the user has chosen to see and to label with. Classes go by their ids. */
const choices = { mode: "class", chosen: null, hidden: new Set() };
let [hoveredMarker, paintedVersion, isDetailDue, isLoadingDetail] = [null, -1, false, false];

const chosenClass = () => state.classes.find(({ id }) => id === choices.chosen);
const shownMode = () => (cloud.has(choices.mode) ? choices.mode : "height");
const send = (action, details) => run(() => act(action, details));

/** From an action's start until its colours are painted. */
function showBusy() {
  document.body.ariaBusy = Boolean(waiting || isLoadingDetail || paintedVersion < lastAnswered || state.busy);
}

function show() {
  showStatus(state);
  showClasses(state, choices, classHandlers);
  showModes(state, cloud, shownMode());
  if (!stage) return;
  showTool(stage);
  stage.colour = chosenClass()?.colour ?? "#ffffff";
  const isShown = ({ id }) => !choices.hidden.has(id);
  stage.markers = labels.filter((label) => label.place && isShown(label));
}

function repaint() {
  cloud.paint(shownMode(), [...state.classes, ...state.others], choices.hidden);
  show();
  stage.redraw();
}

// The class goes by name, and is looked up when the action's turn comes: it may be one that was added just before.
let chosenName = null;
function choose({ id, name }) {
  [choices.chosen, chosenName] = [id, name];
  show();
}

function label(action, details) {
  run(async () => {
    if (chosenName === null) throw new Error("Choose a class first: press its number, or click it in the list.");
    await act(action, { ...details, name: chosenName });
  });
}

const classHandlers = {
  choose(kind) {
    run(async () => choose(kind));
    suggestions?.answer(kind.name);
  },
  edit: (kind) =>
    editClass(kind, {
      onChange: (to) => run(async () => choose(await act("change-class", { name: kind.name, to }))),
      onDelete: () => send("delete-class", { name: kind.name }),
    }),
  toggle({ id }, isAlone) {
    const { hidden } = choices;
    const others = [...state.classes, ...state.others].map((kind) => kind.id).filter((other) => other !== id);
    const wasAlone = others.every((other) => hidden.has(other));
    if (isAlone) [id, ...others].forEach((each) => hidden[wasAlone || each === id ? "delete" : "add"](each));
    else if (!hidden.delete(id)) hidden.add(id);
    repaint();
    if (suggestions.isOn) $("suggest").click();
  },
};

const labelHandlers = {
  visit: ({ position, across }) => stage.visit(position, across),
  remove: (label) => label && send("delete", label.place ? { place: label.place } : { stroke: label.stroke }),
};

const stageHandlers = {
  onClick({ point, marker }, button, view, pixel) {
    if (button === 2) labelHandlers.remove(marker);
    if (button !== 0) return;
    if (marker) label("click", { place: marker.place });
    else if (point !== null) label("click", cloud.address(point));
    else showMiss(view.element, pixel);
  },
  onStroke(select) {
    const onlyClass = $("only-class").value ? Number($("only-class").value) : null;
    const layers = select({ onlyClass, onlyVisible: $("only-visible").checked });
    const which = onlyClass === null ? "" : ` of ${$("only-class").selectedOptions[0].text}`;
    if (!layers.some(({ chosen }) => chosen)) return tell(`The ${stage.tool} took no point${which}.`);
    const toText = (bits) => btoa(Array.from(bits, (byte) => String.fromCharCode(byte)).join(""));
    label("stroke", { layers: layers.map(({ id, bits }) => ({ id, bits: toText(bits) })) });
  },
  onHover(under) {
    hoveredMarker = under.marker;
    showUnder(under, state, cloud, stage.tool);
  },
  onSlab(isNew) {
    if (isNew) stage.tool = "click";
    show();
    stageHandlers.onRest();
  },
  onRest() {
    isDetailDue = state.scene.isThinned;
    loadDetail();
  },
};

/** One request at a time, and none until the last one's points are shown. */
async function loadDetail() {
  if (!isDetailDue || isLoadingDetail || paintedVersion < lastAnswered) return;
  isDetailDue = false;
  const request = detailFor(stage.interest, cloud, state.scene);
  if (!request) return;
  isLoadingDetail = true;
  showBusy();
  await act("detail", request).catch((error) => error.message && tell(error.message, "error"));
  isLoadingDetail = false;
  loadDetail();
  showBusy();
}

function travel(way) {
  run(async () => {
    const { answered, title } = await act(way);
    // Taking back an answer asks that question again.
    if (answered && way === "undo") suggestions.ask(answered);
    else if (answered) suggestions.stop();
    if (title && !answered) tell(`${way === "undo" ? "Undone" : "Redone"}: ${title}`);
  });
}

function resizeBrush(radius) {
  stage.brushRadius = clamp(radius, 3, 80);
  show();
  stage.redraw();
}

function connectControls() {
  const setTool = (tool) => {
    stage.tool = tool;
    show();
    stage.redraw();
  };
  for (const button of $("tools").children) button.onclick = () => setTool(button.dataset.tool);
  for (const button of $("modes").children) {
    button.onclick = () => {
      choices.mode = button.dataset.mode;
      repaint();
    };
  }
  const clicks = {
    undo: () => travel("undo"),
    redo: () => travel("redo"),
    save: () => send("save"),
    top: () => stage.showTop(),
    reset: () => stage.showAll(),
    keys: () => $("help").showModal(),
    further: () => stage.showSlab(stage.slab.stepped(1)),
    nearer: () => stage.showSlab(stage.slab.stepped(-1)),
    "close-section": () => stage.showSlab(null),
  };
  for (const [id, action] of Object.entries(clicks)) $(id).onclick = action;
  $("keep").onchange = () => send("keep", { keep: $("keep").checked });
  $("brush-size").oninput = () => resizeBrush($("brush-size").valueAsNumber);
  $("only-class").onchange = () => $("only-class").blur();
  $("thickness").oninput = () => {
    const { from, to, thickness } = stage.slab;
    stage.showSlab(new Slab(from, to, $("thickness").valueAsNumber > 0 ? $("thickness").valueAsNumber : thickness));
  };
  listenForNames((name) => run(async () => choose(await act("add-class", { name }))));
  const keys = {
    a: () => $("name").focus(),
    z: () => travel("undo"),
    y: () => travel("redo"),
    "+": () => stage.resizeDots(1.25),
    "=": () => stage.resizeDots(1.25),
    "-": () => stage.resizeDots(0.8),
    "[": () => resizeBrush(stage.brushRadius * 0.8),
    "]": () => resizeBrush(stage.brushRadius * 1.25),
    delete: () => labelHandlers.remove(hoveredMarker),
    backspace: () => labelHandlers.remove(hoveredMarker),
    escape() {
      if (stage.cancel()) return;
      if (suggestions.isOn) suggestions.stop();
      else if (stage.tool !== "click") setTool("click");
      else stage.showSlab(null);
    },
  };
  listenToKeys(keys, (digit) => {
    const kind = state.classes.find(({ key }) => key === digit);
    if (kind) classHandlers.choose(kind);
  });
  Object.assign(watchers, { onChange: showBusy, onFailure: () => suggestions.stop() });
}

/** Fetch what a new state says is new. Only then is it shown, all at once. */
async function catchUp(next) {
  const before = state;
  if (!before.scene) showStatus(next);
  const isEdited = next.revision !== before.revision;
  const [nextLabels, takeArrays] = await Promise.all([isEdited ? json("labels") : labels, cloud.fetch(next.layers)]);
  const { positions } = cloud;
  [state, labels] = [next, nextLabels];
  takeArrays?.();
  const ids = [...state.classes, ...state.others].map(({ id }) => id);
  for (const id of choices.hidden) if (!ids.includes(id)) choices.hidden.delete(id);
  // An answer may be newer than this state, and have chosen a class that is not in it yet.
  if (state.version >= lastAnswered) [choices.chosen, chosenName] = [chosenClass()?.id ?? null, chosenClass()?.name ?? null];
  if (!stage) start();
  if (isEdited) showLabels(labels, state.scene, labelHandlers);
  const palette = ({ classes, others }) => JSON.stringify([classes, others].flat().map((kind) => [kind?.id, kind?.colour]));
  if (takeArrays || palette(state) !== palette(before)) repaint();
  else show();
  if (isEdited) stage.redraw();
  if (cloud.positions !== positions) stage.showSlab(stage.slab);
  if (state.notice.number !== before.notice?.number && (before.notice || state.notice.kind === "error")) {
    tell(state.notice.text, state.notice.kind);
  }
  paintedVersion = state.version;
  loadDetail();
  showBusy();
}

function start() {
  stage = new Stage(cloud, state.scene, stageHandlers);
  suggestions = new Suggestions(stage, choices.hidden);
  connectControls();
  document.body.inert = false;
}

function showOffline(isOffline) {
  const saving = state.saved === "saving" ? ` It was saving: if it has stopped, ${state.outName} was not written.` : "";
  const advice = "Every label that you see is stored. Run the command again, and this page carries on.";
  Object.assign($("offline"), { hidden: !isOffline, textContent: `snapjax does not answer.${saving} ${advice}` });
}

for (let after = -1; ; ) {
  const next = await nextState(after).catch(() => null);
  try {
    if (next) await catchUp(next);
    after = next ? next.version : -1;
  } catch (error) {
    after = -1;
    // The detail that this state named may have been replaced meanwhile. A view that cannot open is for good.
    if (state.scene && !stage) {
      tell(error.message, "error");
      break;
    }
  }
  showOffline(!next);
  if (after < 0) await reconnect(next?.key ?? state.key);
}
