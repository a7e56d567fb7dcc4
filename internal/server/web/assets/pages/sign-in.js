// Asks for a token, in place of any page. The address stays, so the page follows.

import { connection } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { redraw } from '../lib/router.js';
import { signIn } from '../lib/session.js';
import { refusal } from '../ui/dialog.js';
import { field, textOf } from '../ui/fields.js';
import { logo } from '../ui/icons.js';

/** @type {unknown} */
let failure = null;

/** @param {() => void} signedIn */
export function signInView(signedIn) {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await signIn(textOf(new FormData(event.target), 'token').trim());
      failure = null;
      signedIn();
    } catch (error) {
      failure = error;
      redraw();
    }
  }
  return h('main.sign-in', h('form.card', { onsubmit },
    logo(), h('h1', 'Sign in to Reprise'),
    connection.origin !== location.origin && h('p.soft', `The node that served this page does not answer. Sign in to go on through ${connection.origin}.`),
    field('Token', h('input', { name: 'token', type: 'password', required: true, autofocus: true, autocomplete: 'current-password' })),
    failure !== null && refusal(failure),
    h('button.button', { type: 'submit', 'data-kind': 'primary' }, 'Sign in'),
    h('p.soft', 'An admin makes one with ', h('code', 'reprise token create'), '.')));
}
