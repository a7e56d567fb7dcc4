// Asks for a token, in place of any page. The address stays, so the page follows.

import { connection } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { redraw } from '../lib/router.js';
import { signIn } from '../lib/session.js';
import { refusal } from '../ui/dialog.js';
import { field } from '../ui/fields.js';
import { logo } from '../ui/icons.js';

let failure = null;

export function signInView(signedIn) {
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await signIn(new FormData(event.target).get('token').trim());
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
    failure && refusal(failure),
    h('button.button', { type: 'submit', 'data-kind': 'primary' }, 'Sign in'),
    h('p.soft', 'An admin makes one with ', h('code', 'reprise token create'), '.')));
}
