// The output of one attempt, with its search and its buttons. It resumes on another node if the
// stream breaks, and is read again when a node that has more of it comes back.

import { connection, isFinal, messageOf, readOutput, route, withQuery } from '../lib/api.js';
import { element, h, render } from '../lib/dom.js';
import { capital, number } from '../lib/format.js';
import { must } from '../lib/must.js';
import { debounce, pause, whileVisible } from '../lib/wait.js';
import { atOnce } from '../ui/dialog.js';
import { icon } from '../ui/icons.js';
import { iconButton, searchBox } from '../ui/parts.js';
import { Screen } from './log-screen.js';

const PAINT_GAP = 200;
const RETRY_GAP = 1000;
const RECHECK_GAP = 3000;

/**
 * shortfallOf tells apart the ways in which an answer may lack output. It is empty for a whole one.
 * @param {Response} response
 */
function shortfallOf({ headers }) {
  if (headers.get('Reprise-Log-Source') === 'tail') return 'tail';
  return headers.get('Reprise-Log-Missing') ?? headers.get('Reprise-Log-Found') ?? '';
}

export class Log {
  #stop = new AbortController();
  #decoder = new TextDecoder();
  #offset = 0;
  #shortfall = '';
  #ended = false;
  #refusal = '';
  #unpainted = '';
  #timer = 0;
  #sought = '';
  #path;
  #attempt;
  #fileName;
  #screen;

  element = element(h('div.viewer'));

  /** @param {string} run @param {string} task @param {number} attempt */
  constructor(run, task, attempt) {
    this.#path = route`/runs/${run}/tasks/${task}/logs`;
    this.#attempt = attempt;
    this.#fileName = `run-${run}-${task}-${attempt}.log`;
    this.#screen = new Screen(`Output of ${task}`, () => this.#draw());
    this.#draw();
    whileVisible(this.#stop.signal, (turn) => this.#follow(turn.signal));
  }

  close() {
    this.#stop.abort();
    this.#screen.close();
    clearTimeout(this.#timer);
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    try {
      // An answer that falls short ends with the server's own words, so its length is no place to resume from.
      const response = await readOutput(this.#path, { attempt: this.#attempt, offset: this.#shortfall ? 0 : this.#offset, follow: true }, signal);
      const shortfall = shortfallOf(response);
      if (this.#shortfall && [this.#shortfall, 'tail'].includes(shortfall)) {
        await response.body?.cancel();
      } else {
        if (this.#shortfall) this.#startOver();
        await this.#read(response, shortfall);
      }
      if (!shortfall) return true;
      await pause(RECHECK_GAP, signal);
    } catch (error) {
      if (isFinal(error)) {
        this.#refusal = capital(messageOf(error));
        this.#draw();
        return true;
      }
      await pause(RETRY_GAP, signal);
    }
    return false;
  }

  #startOver() {
    [this.#decoder, this.#offset, this.#shortfall, this.#unpainted] = [new TextDecoder(), 0, '', ''];
    this.#screen.clear();
  }

  /** @param {Response} response @param {string} shortfall */
  async #read(response, shortfall) {
    const reader = must(response.body).getReader();
    for (let chunk; !(chunk = await reader.read()).done; ) {
      this.#offset += chunk.value.length;
      this.#unpainted += this.#decoder.decode(chunk.value, { stream: true });
      this.#timer ||= setTimeout(() => this.#paint(), PAINT_GAP);
    }
    this.#unpainted += this.#decoder.decode();
    [this.#ended, this.#shortfall] = [true, shortfall];
    this.#paint();
  }

  #paint() {
    clearTimeout(this.#timer);
    this.#screen.add(this.#unpainted);
    [this.#unpainted, this.#timer] = ['', 0];
    this.#draw();
  }

  async #download() {
    const response = await readOutput(this.#path, { attempt: this.#attempt });
    const href = URL.createObjectURL(await response.blob());
    element(h('a', { href, download: this.#fileName })).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    return `Downloaded ${this.#fileName}`;
  }

  #findSoon = debounce(150, (/** @type {HTMLInputElement} */ input) => this.#find(input.value));

  /**
   * find returns whether the text is a new one.
   * @param {string} text
   */
  #find(text) {
    if (text === this.#sought) return false;
    this.#sought = text;
    this.#screen.find(text);
    return true;
  }

  #note() {
    if (this.#refusal) return this.#refusal;
    if (this.#shortfall) return 'This may not be all of the output. If a node that has more comes back, the rest appears here.';
    if (this.#screen.trimmed) return 'Earlier output is left out here. The download has its start.';
    return this.#screen.isBlank && (this.#ended ? 'This attempt printed nothing.' : 'Waiting for output…');
  }

  #draw() {
    const screen = this.#screen;
    const { matches } = screen;
    render(this.element,
      h('div.log-tools',
        searchBox('Search the output', {
          maxlength: 256,
          oninput: ({ target }) => this.#findSoon(target),
          onkeydown: ({ key, shiftKey, target }) => {
            if (key === 'Enter' && target instanceof HTMLInputElement && !this.#find(target.value)) screen.step(shiftKey ? -1 : 1);
          },
        }),
        matches && matches.total > 0 && [iconButton('Previous match', 'up', () => screen.step(-1)), iconButton('Next match', 'down', () => screen.step(1))],
        h('span.soft', { role: 'status' }, matches && (matches.total ? `${number(matches.place)} of ${number(matches.total)}` : 'No match')),
        h('div.actions',
          h('button.button', { type: 'button', 'aria-pressed': String(screen.following), onclick: () => screen.follow(!screen.following) }, icon('end'), 'Follow'),
          h('button.button', { type: 'button', onclick: atOnce(() => this.#download()) }, icon('download'), 'Download'),
          h('a.button', { href: withQuery(`${connection.origin}/v1${this.#path}`, { attempt: this.#attempt }), target: '_blank', rel: 'noreferrer' }, 'Raw'))),
      h('p.log-note', { role: 'status' }, this.#note()),
      screen.element);
  }
}
