// What surrounds every page: the navigation, the state of the connection, the theme and the keys.

import { connection } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { go } from '../lib/router.js';
import { session, signOut } from '../lib/session.js';
import { CLUSTER_PAGES, clusterTabs } from './cluster-tabs.js';
import { atOnce } from './dialog.js';
import { icon, logo } from './icons.js';
import { iconButton, notice } from './parts.js';

const SECTIONS = [['Overview', '/', 'o'], ['Tonight', '/tonight', 't'], ['Workflows', '/workflows', 'w'], ['Runs', '/runs', 'r'], ['Cluster', '/cluster', 'c']];
/** @type {Record<typeof connection.status, [tone: Tone, shape: Icon, word: string, warning?: string]>} */
const CONNECTIONS = {
  live: ['good', 'success', 'Live'],
  stale: ['warn', 'warning', 'No leader', 'The cluster has no leader. This is one node’s copy, which may be behind. Changes wait for a majority of the nodes.'],
  offline: ['bad', 'failure', 'Offline', 'No node answers. This is what was last known, and the page carries on as soon as one does.'],
};

function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const theme = (localStorage.theme || system) === 'dark' ? 'light' : 'dark';
  // Coming back to the system's theme means following it again.
  document.documentElement.dataset.theme = localStorage.theme = theme === system ? '' : theme;
}
document.documentElement.dataset.theme = localStorage.theme ?? '';

let lastKey = '';
document.addEventListener('keydown', (event) => {
  const typing = event.target instanceof Element && event.target.closest('input:not([type=checkbox]), textarea, select, dialog');
  if (event.ctrlKey || event.metaKey || event.altKey || typing) return;
  const section = lastKey === 'g' && SECTIONS.find(([, , key]) => key === event.key);
  const search = event.key === '/' && (document.activeElement?.closest('.viewer') ?? document).querySelector('input[type=search]');
  lastKey = event.key;
  if (section) go(section[1]);
  if (search instanceof HTMLInputElement) {
    event.preventDefault();
    search.select();
    search.focus();
  }
});

/** @param {Child} content */
export function shell(content) {
  const [tone, shape, word, warning] = CONNECTIONS[connection.status];
  const inCluster = CLUSTER_PAGES.some(([, href]) => href === location.pathname);
  const section = inCluster ? '/cluster' : `/${location.pathname.split('/')[1]}`.replace('/new', '/workflows');
  const { me } = session;
  return [
    h('button.skip', { type: 'button', onclick: () => document.querySelector('main')?.focus() }, 'Skip to content'),
    h('header.top',
      h('a.brand', { href: '/' }, logo(), 'Reprise'),
      h('nav.sections', { 'aria-label': 'Sections' }, SECTIONS.map(([name, href, key]) =>
        h('a', { href, title: `${name} (g, then ${key})`, 'aria-current': href === section && 'page' }, name))),
      h('div.corner',
        h('span.state.connection', { role: 'status', 'data-tone': tone, title: `Through ${connection.origin}` }, icon(shape), h('span', word)),
        me?.auth_required && h('span.who', { title: me.folders?.join(', ') }, me.name, h('span.folder', ` · ${me.role}`)),
        iconButton('Switch between light and dark', 'theme', switchTheme),
        me?.auth_required && iconButton('Sign out', 'leave', atOnce(() => signOut().then(() => 'Signed out'))))),
    h('main', { key: location.pathname, tabindex: -1 }, warning && notice(tone, shape, warning), inCluster && clusterTabs(), content),
  ];
}
