// Asking before an action, and telling how it went.

import { messageOf, problemsOf } from '../lib/api.js';
import { element, h, render } from '../lib/dom.js';
import { capital } from '../lib/format.js';
import { must } from '../lib/must.js';
import { refresh } from '../lib/router.js';
import { button, notice } from './parts.js';
import { stateIcon } from './state.js';

/** @param {string} text @param {State} state */
export function toast(text, state = 'succeeded') {
  /** @type {HTMLElement} */
  const note = element(h('div.toast', { onclick: () => note.remove() }, stateIcon(state), h('span', text)));
  must(document.getElementById('toasts')).append(note);
  setTimeout(() => note.remove(), state === 'succeeded' ? 4000 : 15_000);
}

/** @param {unknown} error */
export const refusal = (error) =>
  h('div', { role: 'alert' }, notice('bad', 'warning', capital(messageOf(error)),
    problemsOf(error).map(({ line, message }) => h('p', line ? `Line ${line}: ${message}` : message))));

/**
 * atOnce makes the handler of a button that needs no question. The action returns what to tell.
 * @param {() => Promise<string>} action
 * @returns {Handler<MouseEvent>}
 */
export const atOnce = (action) => async ({ currentTarget: control }) => {
  if (control.ariaBusy) return;
  control.ariaBusy = 'true';
  try {
    toast(await action());
  } catch (error) {
    toast(capital(messageOf(error)), 'failed');
  }
  control.ariaBusy = null;
  refresh();
};

/**
 * ask opens a dialog. The action gets the form's values and returns what to tell. If it is
 * refused, the dialog stays open with the reason and all that was typed.
 * @param {object} question
 * @param {string} question.title
 * @param {string} [question.text]
 * @param {Child} [question.body]
 * @param {string} question.verb
 * @param {boolean} [question.danger]
 * @param {boolean} [question.wide]
 * @param {(form: FormData) => string | Promise<string>} question.action
 */
export function ask({ title, text, body, verb, danger, wide, action }) {
  /** @type {HTMLDialogElement} */
  const dialog = element(h('dialog', { 'aria-label': title, 'data-wide': wide, onclose }));
  let busy = false;
  /** @param {unknown} [error] */
  const draw = (error) => render(dialog, h('form', { onsubmit },
    h('h2', title), text && h('p.soft', text), body, error !== undefined && refusal(error),
    h('footer',
      button('Go back', null, () => dialog.close()),
      h('button.button', { type: 'submit', 'data-kind': danger ? 'danger' : 'primary', 'aria-busy': busy }, verb))));

  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    busy = true;
    draw();
    try {
      toast(await action(new FormData(event.target)));
      dialog.close();
      refresh();
    } catch (error) {
      busy = false;
      draw(error);
    }
  }

  function onclose() {
    dialog.remove();
    // The button that opened it may have gone meanwhile.
    if (document.activeElement === document.body) document.querySelector('main')?.focus({ preventScroll: true });
  }

  draw();
  document.body.append(dialog);
  dialog.showModal();
}
