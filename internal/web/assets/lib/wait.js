// Ways to wait that end early when a signal is aborted.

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

// whileVisible calls step again and again until it returns true or the signal is aborted. A
// browser allows a host only six connections, so a hidden tab gives up its own: step gets a
// controller that is aborted when the tab is hidden, and once step has returned.
export async function whileVisible(signal, step) {
  for (let done = false; !done && !signal.aborted; ) {
    const turn = new AbortController();
    const end = () => turn.abort();
    signal.addEventListener('abort', end, { signal: turn.signal });
    document.addEventListener('visibilitychange', end, { signal: turn.signal });
    try {
      done = await (document.hidden ? pause(60_000, turn.signal) : step(turn));
    } finally {
      end();
    }
  }
}

export function debounce(milliseconds, action) {
  let timer;
  return (...values) => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds, ...values);
  };
}
