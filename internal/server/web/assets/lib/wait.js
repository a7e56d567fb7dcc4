// Ways to wait that end early when a signal is aborted.

/** @param {number} milliseconds @param {AbortSignal} [signal] @returns {Promise<void>} */
export function pause(milliseconds, signal) {
  return new Promise((resolve) => {
    const finish = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', finish);
      resolve();
    };
    const timer = setTimeout(finish, signal?.aborted ? 0 : milliseconds);
    signal?.addEventListener('abort', finish);
  });
}

/**
 * whileVisible calls step again and again until it returns true or the signal is aborted. A
 * browser allows a host only six connections, so a hidden tab gives up its own: step gets a
 * controller that is aborted when the tab is hidden, and once step has returned.
 * @param {AbortSignal} signal
 * @param {(turn: AbortController) => Promise<boolean | void>} step
 */
export async function whileVisible(signal, step) {
  for (let done = false; !done && !signal.aborted; ) {
    const turn = new AbortController();
    const end = () => turn.abort();
    signal.addEventListener('abort', end, { signal: turn.signal });
    document.addEventListener('visibilitychange', end, { signal: turn.signal });
    try {
      if (document.hidden) await pause(60_000, turn.signal);
      else done = (await step(turn)) === true;
    } finally {
      end();
    }
  }
}

/**
 * @template {unknown[]} Values
 * @param {number} milliseconds
 * @param {(...values: Values) => unknown} action
 * @returns {(...values: Values) => void}
 */
export function debounce(milliseconds, action) {
  let timer = 0;
  return (...values) => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds, ...values);
  };
}
