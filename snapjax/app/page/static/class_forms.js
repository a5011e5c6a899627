// Adding a class, and the dialog in which one is renamed, recoloured, given another key or deleted.

import { $ } from "./dom.js";

/** `onAdd` gets each name that was typed. */
export function listenForNames(onAdd) {
  const field = $("name");
  // A name counts as soon as the field is left, with or without Enter, and the keys are shortcuts again.
  field.onblur = () => {
    const name = field.value.trim();
    // A field stays the active one while another window is in front.
    if (!name || document.activeElement === field) return;
    field.value = "";
    onAdd(name);
  };
  $("new-class").onsubmit = (event) => {
    event.preventDefault();
    field.blur();
  };
  // The browser would take the focus away only after the view has seen the press.
  addEventListener("pointerdown", ({ target }) => target === field || field.blur(), true);
}

/** `onChange` gets the new name, colour and key. */
export function editClass({ name, colour, key }, { onChange, onDelete }) {
  const dialog = $("edit-class");
  const { elements } = dialog.querySelector("form");
  [elements.title.value, elements.colour.value, elements.key.value] = [name, colour, key];
  dialog.querySelector("form").onsubmit = ({ submitter }) => {
    if (submitter.value === "delete") onDelete();
    if (submitter.value === "apply") onChange({ name: elements.title.value, colour: elements.colour.value, key: elements.key.value });
  };
  dialog.showModal();
  elements.title.select();
}
