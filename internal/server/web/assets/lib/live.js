// Keeps a page's data fresh.
//
// The event stream is used as a doorbell: at the first event it is closed, and the page is
// read again. So the cost is the same at one event a second as at ten thousand.

import { Refusal, connection, leaveNode, read, seekLeader } from './api.js';
import { must } from './must.js';
import { pause, whileVisible } from './wait.js';

const LEAST_GAP = 500;
const RETRY_GAP = 1500;
// A node sends a keep-alive every 3s, so one that is silent this long is frozen or cut off.
const SILENCE = 8000;
// Some things, such as a node's lag, change without an event.
const MOST_AGE = 5000;

/**
 * keepFresh calls load at once, and again after the events that pass the filter. It returns a
 * function that brings the next call forward.
 * @param {{filter?: Query, load: (signal: AbortSignal) => Promise<void>, failed: (error: unknown) => void, signal: AbortSignal}} watch
 */
export function keepFresh({ filter, load, failed, signal }) {
  /** @type {AbortController | undefined} */
  let current;
  whileVisible(signal, async (turn) => {
    current = turn;
    try {
      await seekLeader(turn.signal);
      // The stream is opened first, so that no change falls between it and the read.
      const stream = await read('/events', filter, turn.signal);
      const { origin } = connection;
      const began = performance.now();
      await load(turn.signal);
      await pause(Math.max(LEAST_GAP, 2 * (performance.now() - began)), turn.signal);
      await nextEvent(stream, origin, turn);
    } catch (error) {
      if (turn.signal.aborted) return;
      failed(error);
      await pause(error instanceof Refusal ? MOST_AGE : RETRY_GAP, turn.signal);
    }
  });
  return () => current?.abort();
}

/** @param {Response} stream @param {string} origin @param {AbortController} turn */
async function nextEvent(stream, origin, turn) {
  const reader = must(stream.body).pipeThrough(new TextDecoderStream()).getReader();
  const until = performance.now() + MOST_AGE;
  for (let text = ''; !text.includes('data:') && performance.now() < until; ) {
    const silence = setTimeout(() => {
      leaveNode(origin);
      turn.abort();
    }, SILENCE);
    const { done, value } = await reader.read().catch(() => ({ done: true, value: '' }));
    clearTimeout(silence);
    if (done) return;
    text += value;
  }
}
