// The keyboard. A button's shortcut is its `data-key`, so that it is off while the button is.

import { $ } from "./dom.js";

/** `actions` are for the keys that no button has. `onDigit` gets the number keys. */
export function listenToKeys(actions, onDigit) {
  addEventListener("keydown", (event) => {
    const { target, altKey, shiftKey } = event;
    const isCommand = event.ctrlKey || event.metaKey;
    let key = event.key.toLowerCase();
    if (document.querySelector("dialog[open]") || altKey || (isCommand && !"zys".includes(key))) return;
    if (target.matches("input:is([type=text], [type=number])")) {
      if (key === "enter" && !target.form) return target.blur();
      // Undo belongs to the field only while there is text in it.
      if (key !== "escape" && !(isCommand && (key === "s" || !target.value))) return;
      if (key === "escape" && target === $("name")) target.value = "";
      target.blur();
      if (key === "escape") return;
    }
    if (target.matches("select, [type=range]") && key.startsWith("arrow")) return;
    if (key === "z" && shiftKey) key = "y";
    const button = [...document.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === key);
    // On a French keyboard the digit keys type other signs.
    const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1];
    const action = digit ? () => onDigit(digit) : button ? () => button.checkVisibility() && button.click() : actions[key];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || "+=-[]".includes(key)) action();
  });
}
