// Follows the output of one attempt, and resumes on another node if the stream breaks.

import { connection, isFinal, messageOf, readOutput, route, withQuery } from '../lib/api.js';
import { element, h } from '../lib/dom.js';
import { must } from '../lib/must.js';
import { pause, whileVisible } from '../lib/wait.js';

const KEPT_CHARACTERS = 400_000;
const PAINT_GAP = 100;
const RETRY_GAP = 1000;
// Terminal colours and cursor moves, and the start of one that a chunk has cut short.
/* eslint-disable no-control-regex */
const ESCAPES = /\x1b\[[0-9;?]*[A-Za-z]/g;
const OPEN_ESCAPE = /\x1b(\[[0-9;?]{0,32})?$/;
/* eslint-enable no-control-regex */

export class Log {
  #stop = new AbortController();
  #decoder = new TextDecoder();
  #offset = 0;
  #unpainted = '';
  #painted = 0;
  #timer = 0;

  /** @param {string} run @param {string} task @param {number} attempt */
  constructor(run, task, attempt) {
    this.path = route`/runs/${run}/tasks/${task}/logs`;
    this.attempt = attempt;
    this.element = element(h('pre.log', { tabindex: 0, role: 'region', 'aria-label': `Output of ${task}`, 'data-blank': 'Waiting for output…' }));
    whileVisible(this.#stop.signal, (turn) => this.#follow(turn.signal));
  }

  get address() {
    return withQuery(`${connection.origin}/v1${this.path}`, { attempt: this.attempt });
  }

  close() {
    this.#stop.abort();
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    try {
      const response = await readOutput(this.path, { attempt: this.attempt, offset: this.#offset, follow: true }, signal);
      const reader = must(response.body).getReader();
      for (let chunk; !(chunk = await reader.read()).done; ) {
        this.#offset += chunk.value.length;
        this.#add(this.#decoder.decode(chunk.value, { stream: true }));
      }
      this.#add(this.#decoder.decode());
      this.element.dataset.blank = 'This attempt printed nothing.';
      return true;
    } catch (error) {
      if (isFinal(error)) {
        this.#add(`[reprise: ${messageOf(error)}]\n`);
        return true;
      }
      await pause(RETRY_GAP, signal);
      return false;
    }
  }

  /** @param {string} text */
  #add(text) {
    this.#unpainted += text;
    this.#timer ||= setTimeout(() => this.#paint(), this.#painted && PAINT_GAP);
  }

  #paint() {
    const box = this.element;
    const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 24;
    const open = this.#unpainted.slice(-40).match(OPEN_ESCAPE)?.[0] ?? '';
    const whole = this.#unpainted.slice(0, this.#unpainted.length - open.length).replace(ESCAPES, '');
    const text = whole.slice(-KEPT_CHARACTERS);
    [this.#unpainted, this.#timer] = [open, 0];
    if (text) box.append(text);
    if (whole.length + this.#painted > KEPT_CHARACTERS) box.dataset.cut = 'Earlier output is left out here. Open the raw output for all of it.';
    this.#painted += text.length;
    while (this.#painted > KEPT_CHARACTERS && box.firstChild instanceof Text) {
      this.#painted -= box.firstChild.length;
      box.firstChild.remove();
    }
    if (atEnd) box.scrollTop = box.scrollHeight;
  }
}
