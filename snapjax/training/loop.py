"""The one training loop, for every preset and objective."""

from collections.abc import Callable
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from snapjax.errors import SnapjaxError
from snapjax.geometry.threads import stream_in_threads
from snapjax.progress import Progress, silent
from snapjax.training.sharding import all_devices, replicate

Loss = Callable[[dict[str, Any], Any, PRNGKeyArray], tuple[Float[Array, ""], Any]]
"""From Flax variables, the data and a key to the loss and the updated collections other than "params".

It draws its own batch from the data, on the device, and passes it through `sharding.shard_batch`.
"""

ROUNDS = 50
"""A stage returns to the host at most this often, to report progress and save."""


class State(NamedTuple):
    variables: dict[str, Any]
    optimiser: optax.OptState
    losses: Float[np.ndarray, " steps"] | Float[Array, ""]
    """Of every step so far. On the device it is one round's sum, so that stages of all lengths share a program."""


def train(
    loss: Loss,
    variables: dict[str, Any],
    data: Any,
    optimiser: optax.GradientTransformation,
    *,
    steps: int,
    key: PRNGKeyArray,
    stage: str,
    checkpoints: Path | None = None,
    progress: Progress = silent,
) -> tuple[dict[str, Any], list[float]]:
    """Minimise `loss` over `variables["params"]`, on all devices.

    The state is saved under `checkpoints / stage`. A step's randomness depends only on `key` and the step's
    number, so a run that resumes from there ends with the same bits as one that was never stopped.
    `data` may be a function from a step's number to that step's data, where all of it would not fit on the device.
    Calls with equal `loss`, `optimiser` and shapes share one compilation. So that one `optimiser` can serve any
    number of `steps`, its `update` is given the share of them that is `done`, as an extra argument.

    Returns:
        The trained variables as NumPy arrays, and the mean loss of each round of steps.
    """
    if steps == 0:
        return jax.device_get(variables), []
    steps_per_round = -(-steps // ROUNDS)
    state = State(variables, jax.jit(optimiser.init)(variables["params"]), np.zeros(steps, np.float32))  # type: ignore[arg-type]

    with ExitStack() as stack:
        done, saved = 0, None
        if checkpoints is not None:
            from snapjax.training.checkpoints import open_checkpoints  # Orbax is slow to import.

            saved = stack.enter_context(open_checkpoints(checkpoints / stage))
            done, state = saved.restore(state)
        feed: Any = data if callable(data) else None
        losses, state = np.array(state.losses), state._replace(losses=np.zeros((), np.float32))
        with all_devices() as everywhere:
            state, data, seed = replicate((state, None if feed else data, jax.random.key_data(key)), everywhere)
        zero = state.losses
        advance = jax.jit(run_steps, static_argnums=(0, 1), out_shardings=everywhere)

        # The next batch is made and sent while this one is worked on.
        fed = stream_in_threads(lambda step: replicate(feed(step), everywhere), range(done, steps), threads=1, ahead=1)

        progress(stage, done, steps)
        while done < steps:
            stop = min(done + steps_per_round, steps)
            for first, last in pairwise(range(done, stop + 1) if feed else (done, stop)):
                batch = next(fed) if feed else data
                with all_devices():
                    state = advance(loss, optimiser, jax.block_until_ready(state), batch, seed, first, last, steps)
            losses[done:stop], state = np.asarray(state.losses) / (stop - done), state._replace(losses=zero)
            if not np.isfinite(losses).all():
                raise SnapjaxError(f"Training diverged: the loss of stage '{stage}' is not finite by step {stop}.")
            done = stop
            if saved is not None:
                saved.save(done, state._replace(losses=losses), final=done == steps)
            progress(stage, done, steps)

    rounds = np.split(losses, range(steps_per_round, steps, steps_per_round))
    return jax.device_get(state.variables), [float(each.mean()) for each in rounds]


def run_steps(
    loss: Loss,
    optimiser: optax.GradientTransformation,
    state: State,
    data: Any,
    seed: Array,
    start: int,
    stop: int,
    steps: int,
) -> State:
    """Steps `start` to `stop` as one device program. The bounds are traced, so it compiles once."""
    update = optax.with_extra_args_support(optimiser).update

    def step(number: Array, state: State) -> State:
        key = jax.random.fold_in(jax.random.wrap_key_data(seed), number)

        def objective(params: Any) -> tuple[Array, Any]:
            return loss({**state.variables, "params": params}, data, key)

        params = state.variables["params"]
        (value, collections), gradient = jax.value_and_grad(objective, has_aux=True)(params)
        updates, optimiser_state = update(gradient, state.optimiser, params, done=number / steps)
        variables = {**state.variables, **collections, "params": optax.apply_updates(params, updates)}
        return State(variables, optimiser_state, state.losses + value)

    return jax.lax.fori_loop(start, stop, step, state)
