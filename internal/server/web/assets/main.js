// Shows the page that the address names, and keeps it fresh.
//
// Every module is loaded at the start, while the serving node is alive.

import { Refusal, isFinal, messageOf } from './lib/api.js';
import { h, render } from './lib/dom.js';
import { capital } from './lib/format.js';
import { keepFresh } from './lib/live.js';
import { must } from './lib/must.js';
import { arrive, restorePlace } from './lib/place.js';
import { identify, session } from './lib/session.js';
import { pause } from './lib/wait.js';
import { agentsPage } from './pages/agents.js';
import { auditPage } from './pages/audit.js';
import { calendarsPage } from './pages/calendars.js';
import { clusterPage } from './pages/cluster.js';
import { editorPage } from './pages/editor.js';
import { overviewPage } from './pages/overview.js';
import { poolsPage } from './pages/pools.js';
import { revisionsPage } from './pages/revisions.js';
import { runPage } from './pages/run.js';
import { runsPage } from './pages/runs.js';
import { finishLogin, signInView } from './pages/sign-in.js';
import { tonightPage } from './pages/tonight.js';
import { tokensPage } from './pages/tokens.js';
import { workflowPage } from './pages/workflow.js';
import { workflowsPage } from './pages/workflows.js';
import { empty, linkButton } from './ui/parts.js';
import { shell } from './ui/shell.js';

/** @param {string} title @param {string} text */
const trouble = (title, text) => h('section.card', empty('warning', title, text, linkButton('Go to the overview', null, '/')));

/** @type {Record<number, string>} */
const REFUSALS = { 403: 'Your token does not allow this', 404: 'Not found' };

/** @type {[RegExp, (...parts: string[]) => Page<unknown>][]} */
const ROUTES = [
  [/^\/$/, overviewPage],
  [/^\/tonight$/, tonightPage],
  [/^\/workflows$/, workflowsPage],
  [/^\/workflows\/([\w.-]+)\/([\w.-]+)$/, workflowPage],
  [/^\/workflows\/([\w.-]+)\/([\w.-]+)\/edit$/, editorPage],
  [/^\/workflows\/([\w.-]+)\/([\w.-]+)\/revisions$/, revisionsPage],
  [/^\/new$/, editorPage],
  [/^\/runs$/, runsPage],
  [/^\/runs\/(\d+)$/, runPage],
  [/^\/cluster$/, clusterPage],
  [/^\/agents$/, agentsPage],
  [/^\/pools$/, poolsPage],
  [/^\/calendars$/, calendarsPage],
  [/^\/tokens$/, tokensPage],
  [/^\/audit$/, auditPage],
  [/^/, () => ({ title: 'Not found', load: async () => true, view: () => trouble('No such page', 'Check the address.') })],
];

/**
 * @typedef {object} Visit The page that is shown, with its data or the reason why there is none.
 * @property {Page<unknown>} page
 * @property {string} path
 * @property {AbortController} stop
 * @property {() => void} [refresh]
 * @property {string} [loaded] The address for which the data was loaded.
 * @property {unknown} [data]
 * @property {unknown} [error]
 */

/** @type {Visit | null} */
let visit = null;

function content() {
  const error = visit?.error;
  if (error) return trouble((error instanceof Refusal && REFUSALS[error.status]) || 'This cannot be shown', capital(messageOf(error)));
  return visit?.data ? visit.page.view(visit.data) : h('p.blank.loading', 'Loading…');
}

function draw() {
  render(must(document.getElementById('app')), session.signedOut ? signInView(open) : shell(content()));
  if (visit?.loaded === location.href) restorePlace();
}

function leave() {
  visit?.stop.abort();
  visit?.page.close?.();
  visit = null;
  document.querySelector('dialog')?.close();
}

function open() {
  if (!session.me) return;
  arrive();
  if (visit?.path === location.pathname) {
    visit.refresh?.();
    draw();
    return;
  }
  const moved = Boolean(visit);
  leave();
  const [pattern, makePage] = must(ROUTES.find(([route]) => route.test(location.pathname)));
  const page = makePage(...must(location.pathname.match(pattern)).slice(1));
  /** @type {Visit} */
  const own = { page, path: location.pathname, stop: new AbortController() };
  visit = own;
  own.refresh = keepFresh({
    filter: page.filter,
    signal: own.stop.signal,
    async load(signal) {
      Object.assign(own, { loaded: location.href, data: await page.load(signal), error: null });
      draw();
    },
    failed(error) {
      // Through an outage the last data stays, under the shell's warning.
      if (isFinal(error) || !own.data) own.error = error;
      draw();
    },
  });
  document.title = `${page.title} · Reprise`;
  draw();
  if (moved) {
    scrollTo(0, 0);
    document.querySelector('main')?.focus({ preventScroll: true });
  }
}

addEventListener('popstate', open);
addEventListener('reprise-redraw', draw);
addEventListener('reprise-refresh', () => visit?.refresh?.());
addEventListener('reprise-signed-out', () => {
  leave();
  Object.assign(session, { me: null, signedOut: true });
  document.title = 'Sign in · Reprise';
  draw();
});
// Times such as "3s ago" move on by themselves.
setInterval(() => document.hidden || draw(), 1000);

draw();
await finishLogin();
while (!session.me && !session.signedOut) await identify().catch(() => pause(1000));
open();
