// Writes the state into the page. Names go in through textContent only, so they stay text.

import { gradient } from "./paint.js";

export const $ = (id) => document.getElementById(id);
export const CLASS_KEYS = [..."1234567890"];
const LISTED_CLICKS = 200;
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const count = (number) => number.toLocaleString("en");

function row(template, colour, texts) {
  const element = $(template).content.firstElementChild.cloneNode(true);
  element.querySelector("i").style.background = colour;
  for (const [selector, text] of Object.entries(texts)) element.querySelector(selector).textContent = text;
  return element;
}

// Rows that are replaced between a press and its release swallow the click, so replace them only for a reason.
const drawnFrom = {};
function fill(id, source, makeRows) {
  const text = JSON.stringify(source);
  if (drawnFrom[id] !== text) $(id).replaceChildren(...makeRows());
  drawnFrom[id] = text;
}

export function showClasses({ classes, usualNames, scene }, { chosen, hidden }, { choose, rename, toggle }) {
  fill("classes", [classes, chosen, [...hidden]], () =>
    classes.map(({ name, colour, clicks, share }, index) => {
      const points = share === null ? "" : SHORT.format(Math.round(share * scene.count));
      const texts = { kbd: CLASS_KEYS[index] ?? "", ".name": name, ".clicks": count(clicks), ".points": points };
      const item = row("class-row", colour, texts);
      const [button, pencil, box] = item.children;
      Object.assign(button, { title: name, ariaPressed: name === chosen, onclick: () => choose(name) });
      pencil.onclick = () => rename(index);
      Object.assign(box, { checked: !hidden.has(name), disabled: share === null, onchange: () => toggle(name) });
      return item;
    }),
  );
  fill("answers", classes.map(({ name }) => name), () =>
    classes.map(({ name, colour }, index) => {
      const button = row("answer", colour, { kbd: CLASS_KEYS[index] ?? "", ".name": name });
      return Object.assign(button, { onclick: () => choose(name) });
    }),
  );
  const brush = classes.find(({ name }) => name === chosen);
  $("brush").hidden = !brush;
  [$("brush").firstChild.style.background, $("brush").lastChild.textContent] = [brush?.colour, chosen];
  fill("usual", usualNames, () => usualNames.map((name) => new Option(name)));
}

export function showClicks({ clicks, scene }, { visit, remove }) {
  const latest = clicks.slice(-LISTED_CLICKS).reverse();
  fill("clicks", latest, () =>
    latest.map((click) => {
      const place = click.place.slice(0, 2).map((value) => value.toFixed(scene.decimals));
      const item = row("click-row", click.colour, { ".name": click.name || "cannot tell", ".place": place.join(", ") });
      item.children[0].onclick = () => visit(click);
      item.children[1].onclick = () => remove(click);
      return item;
    }),
  );
}

export function showStatus(state, known) {
  const { title, scene, work } = state;
  document.title = `${title} – snapjax`;
  $("title").textContent = title;
  const thinned = scene.shown < scene.count ? `, ${count(scene.shown)} shown` : "";
  $("size").textContent = `${count(scene.count)} points${thinned}`;
  $("advice").textContent = state.advice;
  $("untaught").hidden = !state.untaught || !known.class;
  $("untaught").lastChild.textContent = state.untaught;
  $("files").textContent = `Each click is saved at once in ${state.labels}.`;
  $("undo").disabled = !state.canUndo;
  $("suggest").disabled = !known.features;
  $("save").disabled = !known.class || Boolean(work);
  $("save").title = `Save the classifier in the model and write ${state.out}`;
  $("work").hidden = !work;
  if (!work) return;
  $("stage").textContent = work.stage ? `${work.title} (${work.stage}, ${work.percent}%)` : `${work.title}…`;
  $("progress").value = (work.percent ?? 0) / 100;
}

export function showModes({ scene }, known, mode, ramps) {
  for (const button of $("modes").children) {
    Object.assign(button, { disabled: !known[button.dataset.mode], ariaPressed: button.dataset.mode === mode });
  }
  $("modes").querySelector("[data-mode=sensor]").hidden = !known.sensor;
  const legends = {
    height: scene.heights.map((height) => `${height.toFixed(0)} m`),
    features: ["Like colours, like places", ""],
    confidence: ["0", "1"],
  };
  $("legend").hidden = !legends[mode];
  $("ramp").hidden = !ramps[mode];
  [$("low").textContent, $("high").textContent] = legends[mode] ?? ["", ""];
  if (ramps[mode]) $("ramp").style.background = gradient(ramps[mode]);
}

/** A message stays until it is clicked or the next action is asked for. */
export function tell(text, { error = false } = {}) {
  Object.assign($("message"), { textContent: text, hidden: !text, onclick: () => tell("") });
  $("message").classList.toggle("error", error);
}
