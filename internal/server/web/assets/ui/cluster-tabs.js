// Leads between the pages for what all folders share.

import { h } from '../lib/dom.js';
import { mayRunCluster } from '../lib/session.js';

/** @type {[name: string, href: string, forAdmins?: boolean][]} */
export const CLUSTER_PAGES = [
  ['Nodes', '/cluster'], ['Agents', '/agents'], ['Pools and locks', '/pools'], ['Calendars', '/calendars'],
  ['Tokens', '/tokens', true], ['Audit trail', '/audit', true],
];

export const clusterTabs = () => h('nav.tabs.pages', { 'aria-label': 'Cluster' }, CLUSTER_PAGES.map(([name, href, forAdmins]) =>
  (!forAdmins || mayRunCluster()) && h('a', { key: href, href, 'aria-current': href === location.pathname && 'page' }, name)));
