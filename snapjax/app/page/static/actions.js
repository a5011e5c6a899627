// What the user does, sent one at a time and in the order given, so that an undo follows the click that it undoes.

import { tell } from "./dom.js";
import { Unreachable } from "./server.js";

let queue = Promise.resolve();
/** How many actions have not been answered. */
export let waiting = 0;
export const watchers = { onChange() {}, onFailure() {} };

export function run(task) {
  waiting++;
  tell("");
  watchers.onChange();
  queue = queue.then(async () => {
    try {
      await task();
    } catch (error) {
      watchers.onFailure();
      tell(error instanceof Unreachable ? "snapjax did not answer, so your last action was not stored." : error.message, "error");
    }
    waiting--;
    watchers.onChange();
  });
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
