// Writing into the page. Users' text goes in through textContent only, so it stays text.

export const $ = (id) => document.getElementById(id);
export const count = (number) => number.toLocaleString("en");

/** A copy of a template, with its swatch in this colour and a text for each selector. */
export function row(template, colour, texts) {
  const element = $(template).content.firstElementChild.cloneNode(true);
  element.querySelector("i").style.background = colour;
  for (const [selector, text] of Object.entries(texts)) element.querySelector(selector).textContent = text;
  return element;
}

// Rows that are replaced between a press and its release swallow the click, so replace them only for a reason.
const drawnFrom = {};
export function fill(id, source, makeRows) {
  const text = JSON.stringify(source);
  if (drawnFrom[id] !== text) $(id).replaceChildren(...makeRows());
  drawnFrom[id] = text;
}

/** A message stays until it is clicked or the next action is asked for. `kind` is "", "error" or "table". */
export function tell(text, kind = "") {
  Object.assign($("message"), { textContent: text, hidden: !text, className: `card ${kind}`, onclick: () => tell("") });
}

/** Mark for a moment the pixel of a view at which a click met nothing. */
export function showMiss(element, [left, top]) {
  const sign = $("miss").content.firstElementChild.cloneNode(true);
  Object.assign(sign.style, { left: `${left}px`, top: `${top}px` });
  sign.onanimationend = () => sign.remove();
  element.append(sign);
}
