// Asks who is there, in place of any page: through the cluster's OpenID provider, or by a token.
// The address stays, or is put back, so the page follows.

import { connection, get, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { param, redraw } from '../lib/router.js';
import { signIn } from '../lib/session.js';
import { refusal } from '../ui/dialog.js';
import { field, textOf } from '../ui/fields.js';
import { logo } from '../ui/icons.js';

const REDIRECT = `${location.origin}/sign-in`;
// The key in sessionStorage of the sign-in that this tab has begun.
const UNDER_WAY = 'reprise-login';

/** @type {unknown} */
let failure = null;
/**
 * The provider's host: empty if there is none, and undefined until a node has been asked.
 * @type {string | undefined}
 */
let provider;

/** @param {() => Promise<unknown>} step */
async function attempt(step) {
  try {
    await step();
    failure = null;
  } catch (error) {
    failure = error;
  }
  redraw();
}

async function findProvider() {
  provider = '';
  provider = (await get('/login').catch(() => undefined))?.host;
  if (provider) redraw();
}

async function beginLogin() {
  const page = location.pathname + location.search;
  // The provider could not send the browser back to a node that is down.
  if (connection.origin !== location.origin) {
    location.assign(connection.origin + page);
    return;
  }
  /** @type {API.Login} */
  const { url, verifier } = await send('/login', { redirect_uri: REDIRECT });
  sessionStorage.setItem(UNDER_WAY, JSON.stringify({ verifier, page }));
  location.assign(url);
}

// finishLogin does nothing unless the provider has just sent the browser back.
export async function finishLogin() {
  if (location.pathname !== '/sign-in') return;
  /** @type {{verifier?: string, page?: string}} */
  const { verifier, page = '/' } = JSON.parse(sessionStorage.getItem(UNDER_WAY) ?? '{}');
  const [code, state, error, description] = ['code', 'state', 'error', 'error_description'].map(param);
  sessionStorage.removeItem(UNDER_WAY);
  history.replaceState(null, '', location.origin + page);
  await attempt(async () => {
    if (!verifier) throw new Error('That sign-in was not begun in this tab. Sign in again.');
    if (error) throw new Error(`The provider refused: ${description || error}`);
    /** @type {API.Session} */
    const session = await send('/login/finish', { redirect_uri: REDIRECT, verifier, code, state });
    connection.token = session.token;
  });
}

/** @param {() => void} signedIn */
export function signInView(signedIn) {
  if (provider === undefined) void findProvider();
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  function onsubmit(event) {
    event.preventDefault();
    return attempt(() => signIn(textOf(new FormData(event.target), 'token').trim()).then(signedIn));
  }
  return h('main.sign-in', h('form.card', { onsubmit },
    logo(), h('h1', 'Sign in to Reprise'),
    connection.origin !== location.origin && h('p.soft', `The node that served this page does not answer. Sign in to go on through ${connection.origin}.`),
    provider && h('button.button', { key: 'provider', type: 'button', 'data-kind': 'primary', onclick: () => attempt(beginLogin) }, `Sign in with ${provider}`),
    field('Token', h('input', { name: 'token', type: 'password', required: true, autofocus: true, autocomplete: 'current-password' })),
    failure !== null && refusal(failure),
    h('button.button', { key: 'token', type: 'submit', 'data-kind': provider ? '' : 'primary' }, 'Sign in'),
    h('p.soft', 'An admin makes a token with ', h('code', 'reprise token create'), '.')));
}
