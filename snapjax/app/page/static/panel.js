// The lists and the state of the work, beside and over the views.

import { $, count, fill, row } from "./dom.js";

const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
// More rows are added as the list is scrolled.
const LISTED_AT_ONCE = 100;
const SAVE_STATES = {
  never: (out) => `${out} is not saved yet.`,
  current: (out) => `${out} is up to date.`,
  stale: (out) => `There are changes newer than ${out}.`,
  saving: (out) => `Writing ${out}…`,
  interrupted: (out) => `The last save was stopped, and ${out} was not written.`,
  failed: (out) => `The last save failed, and ${out} is not complete.`,
};

export function showClasses({ classes, others, usualNames }, { chosen, hidden }, { choose, edit, toggle }) {
  const listed = [...classes, ...others];
  const looks = listed.map(({ id, name, colour, key }) => [id, name, colour, key]);
  fill("classes", looks, () =>
    listed.map((kind, index) => {
      const item = row("class-row", kind.colour, { kbd: kind.key ?? "", ".name": kind.name });
      const [button, pencil, box] = item.children;
      const isListed = index < classes.length;
      Object.assign(button, { disabled: !isListed, onclick: () => choose(kind) });
      Object.assign(pencil, { disabled: !isListed, onclick: () => edit(kind) });
      box.onclick = (event) => toggle(kind, event.shiftKey);
      return item;
    }),
  );
  listed.forEach(({ id, name, code, points }, index) => {
    const [button, , box] = $("classes").children[index].children;
    const title = `${name}, code ${code}${index < classes.length ? "" : ". Add it as a class to label with it"}`;
    Object.assign(button, { title, ariaPressed: id === chosen });
    button.querySelector(".points").textContent = points === null ? "" : SHORT.format(points);
    box.checked = !hidden.has(id);
  });
  const from = $("only-class").value;
  fill("only-class", looks, () => [
    new Option("any class", ""),
    ...listed.map(({ id, name }) => new Option(name, id, false, String(id) === from)),
  ]);
  const kind = classes.find(({ id }) => id === chosen);
  $("chosen").hidden = !kind;
  [$("chosen").firstChild.style.background, $("chosen").lastChild.textContent] = [kind?.colour, kind?.name];
  fill("usual", usualNames, () => usualNames.map((name) => new Option(name)));
}

/** `labels` are the clicks and the strokes of the lasso and the brush, the newest first. */
export function showLabels(labels, { decimals }, { visit, remove }) {
  const list = $("labels");
  const makeRow = (label) => {
    const place = label.place?.slice(0, 2).map((value) => value.toFixed(decimals));
    const texts = { ".name": label.name || "cannot tell", ".place": place?.join(", ") ?? `${count(label.points)} points` };
    const item = row("label-row", label.colour, texts);
    item.children[0].onclick = () => visit(label);
    // The second press of a double click would land on the row that has moved up.
    item.children[1].onclick = (event) => event.detail < 2 && remove(label);
    return item;
  };
  list.replaceChildren(...labels.slice(0, Math.max(LISTED_AT_ONCE, list.children.length)).map(makeRow));
  list.onscroll = () => {
    const isNearEnd = list.scrollTop + 3 * list.clientHeight > list.scrollHeight;
    if (isNearEnd) list.append(...labels.slice(list.children.length, list.children.length + LISTED_AT_ONCE).map(makeRow));
  };
  $("label-count").textContent = labels.length ? count(labels.length) : "";
  $("no-labels").hidden = labels.length > 0;
}

export function showStatus(state) {
  const { title, scene, work, layers, saved } = state;
  const isUnsaved = saved !== "current" && (saved !== "never" || Boolean(state.undo));
  document.title = `${isUnsaved ? "• " : ""}${title} – snapjax`;
  $("title").textContent = title;
  const shown = layers[1] ? `, all shown in the middle ${Math.round(2 * layers[1].square[2])} m` : ", thinned: zoom in for all";
  $("size").textContent = `${count(scene.count)} points${scene.isThinned ? shown : ""}`;
  Object.assign($("advice"), { textContent: state.advice, hidden: !state.advice });
  $("untaught").hidden = !state.untaught;
  $("untaught").lastChild.textContent = state.untaught;
  $("keep").checked = state.keep;
  for (const [id, verb] of [["undo", "Undo"], ["redo", "Redo"]]) {
    Object.assign($(id), { disabled: !state[id], title: state[id] ? `${verb}: ${state[id]}` : "" });
  }
  $("suggest").disabled = !state.canSuggest;
  $("save").disabled = saved === "saving";
  $("save").title = `Write ${state.out}. Each label is stored at once, with ${state.labels}.`;
  Object.assign($("saved"), { textContent: SAVE_STATES[saved](state.outName), className: `quiet ${saved}` });
  $("work").hidden = !work;
  if (work) [$("stage").textContent, $("progress").value] = [`${work.title}…`, work.percent];
}

export function showModes({ scene }, cloud, mode) {
  for (const button of $("modes").children) {
    Object.assign(button, { disabled: !cloud.has(button.dataset.mode), ariaPressed: button.dataset.mode === mode });
  }
  $("modes").querySelector("[data-mode=sensor]").hidden = !cloud.has("sensor");
  const ends = { height: scene.heights.map((height) => `${height.toFixed(0)} m`), confidence: ["unsure", "sure"] }[mode];
  const ramp = cloud.ramps[mode];
  $("legend").hidden = !ramp;
  if (!ramp) return;
  [$("low").textContent, $("high").textContent] = ends;
  const stops = Array.from({ length: 16 }, (_, stop) => `rgb(${ramp.slice(51 * stop, 51 * stop + 3)})`);
  $("ramp").style.background = `linear-gradient(90deg, ${stops})`;
}

const HINTS = {
  click: "Click to label · drag to turn · right-drag to pan · wheel to zoom",
  lasso: "Draw round the points · Alt-drag to turn · right-drag to pan",
  brush: "Paint over the points · Alt-drag to turn · right-drag to pan",
  section: "Drag a line across the scan to see it from the side",
};

/** Say what is under the pointer, or else how the tool is used. */
export function showUnder({ point, marker }, { scene, classes, others }, cloud, tool) {
  const parts = [];
  if (marker) parts.push(`Clicked: ${marker.name || "cannot tell"}`, "right-click to delete");
  else if (point !== null) {
    const kind = [...classes, ...others].find(({ id }) => id === cloud.value("class", point));
    if (kind) parts.push(kind.name, `confidence ${(cloud.value("confidence", point) / 255).toFixed(2)}`);
    const [x, y, z] = cloud.position(point).map((value, axis) => value + scene.centre[axis]);
    if (scene.unit) parts.push([x, y].map((metres) => (metres / scene.unit).toFixed(scene.decimals)).join(", "));
    parts.push(`height ${z.toFixed(2)} m`);
  }
  $("under").textContent = parts.join(" · ") || HINTS[tool];
}

export function showTool({ tool, brushRadius, slab }) {
  for (const button of $("tools").children) button.ariaPressed = button.dataset.tool === tool;
  $("choosing").hidden = tool !== "lasso" && tool !== "brush";
  $("brush-size").parentElement.hidden = tool !== "brush";
  $("brush-size").value = brushRadius;
  if (!slab) return;
  if (document.activeElement !== $("thickness")) $("thickness").value = slab.thickness;
  $("length").textContent = `${+slab.length.toPrecision(3)} m long`;
}
