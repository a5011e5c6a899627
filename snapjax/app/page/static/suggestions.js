// Asking the user about the places that are most worth labelling, one after another.

import { run } from "./actions.js";
import { $ } from "./dom.js";
import { act } from "./server.js";

export class Suggestions {
  /** The `position`, and the `layer` and `point` by which the server knows it. Null while none can be answered. */
  asked = null;

  /** `hidden` holds the ids of the classes that cannot be seen. */
  constructor(stage, hidden) {
    Object.assign(this, { stage, hidden });
    $("suggest").onclick = () => {
      $("question").hidden = false;
      run(() => this.#next());
    };
    $("unknown").onclick = () => this.answer("");
    $("stop").onclick = () => this.stop();
  }

  get isOn() {
    return !$("question").hidden;
  }

  stop() {
    $("question").hidden = true;
    this.#ring(null);
  }

  ask(place) {
    $("question").hidden = false;
    this.#ring(place);
    this.stage.visit(place.position);
  }

  answer(name) {
    const { asked } = this;
    if (!asked) return;
    // So that a second key press does not label a place that nobody has seen.
    this.#ring(null);
    run(async () => {
      await act("click", { ...asked, name, isAnswer: true });
      await this.#next();
    });
  }

  async #next() {
    this.#ring(null);
    const { layer, point, position } = await act("suggest", { hidden: [...this.hidden] });
    if (this.isOn) this.ask({ layer, point, position });
  }

  #ring(place) {
    this.asked = place;
    $("unknown").disabled = !place;
    this.stage.ring(place?.position ?? null);
  }
}
