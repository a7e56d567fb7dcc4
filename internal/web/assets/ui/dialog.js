// Asking before an action, and telling how it went.

import { element, h, render } from '../lib/dom.js';
import { capital } from '../lib/format.js';
import { refresh } from '../lib/router.js';
import { button, notice } from './parts.js';
import { stateIcon } from './state.js';

export function toast(text, state = 'succeeded') {
  const note = element(h('div.toast', { onclick: () => note.remove() }, stateIcon(state), h('span', text)));
  document.getElementById('toasts').append(note);
  setTimeout(() => note.remove(), state === 'succeeded' ? 4000 : 15_000);
}

export const refusal = (error) =>
  h('div', { role: 'alert' }, notice('bad', 'warning', capital(error.message),
    error.problems?.map(({ line, message }) => h('p', line ? `Line ${line}: ${message}` : message))));

// atOnce makes the handler of a button that needs no question. The action returns what to tell.
export const atOnce = (action) => async ({ currentTarget: control }) => {
  if (control.ariaBusy) return;
  control.ariaBusy = 'true';
  try {
    toast(await action());
  } catch (error) {
    toast(capital(error.message), 'failed');
  }
  control.ariaBusy = null;
  refresh();
};

// ask opens a dialog. The action gets the form's values and returns what to tell. If it is
// refused, the dialog stays open with the reason and all that was typed.
export function ask({ title, text, body, verb, danger, wide, action }) {
  const dialog = element(h('dialog', { 'aria-label': title, 'data-wide': wide, onclose: () => dialog.remove() }));
  let busy = false;
  const draw = (error) => render(dialog, h('form', { onsubmit },
    h('h2', title), text && h('p.soft', text), body, error && refusal(error),
    h('footer',
      button('Go back', null, () => dialog.close()),
      h('button.button', { type: 'submit', 'data-kind': danger ? 'danger' : 'primary', 'aria-busy': busy }, verb))));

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

  draw();
  document.body.append(dialog);
  dialog.showModal();
}
