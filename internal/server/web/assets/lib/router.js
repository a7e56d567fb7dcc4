// The address bar is the record of which view is shown, and with which filters.

import { withQuery } from './api.js';
import { must } from './must.js';

/** @param {string} name */
export const param = (name) => new URLSearchParams(location.search).get(name) ?? '';

/**
 * here returns the present address with some parameters changed. An empty one is removed.
 * @param {Query} changes
 */
export const here = (changes) => withQuery(location.pathname, { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes });

/** @param {string} address */
export function go(address, { replace = false } = {}) {
  if (replace) history.replaceState(history.state, '', address);
  else history.pushState(null, '', address);
  dispatchEvent(new PopStateEvent('popstate'));
}

export const redraw = () => dispatchEvent(new Event('reprise-redraw'));
export const refresh = () => dispatchEvent(new Event('reprise-refresh'));

document.addEventListener('click', (event) => {
  const link = event.target instanceof Element && event.target.closest('a[href^="/"]:not([target])');
  if (!link || event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(must(link.getAttribute('href')));
});
