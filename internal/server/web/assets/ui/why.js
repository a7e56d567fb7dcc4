// Why a workflow has not succeeded for a date.

import { withQuery, workflowRoute } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { capital } from '../lib/format.js';
import { dateFilter } from './filters.js';
import { card, runLink, workflowName } from './parts.js';
import { badge } from './state.js';

const DAYS_REMEMBERED = 400;

/** @param {{workflow: string, date: string}} subject */
export const datedLink = ({ workflow, date }) => h('a.name', { href: withQuery(workflowRoute(workflow), { date }) }, workflowName(workflow));

/**
 * causes lists how each workflow stands, with a way to the run concerned.
 * @param {API.DateOutcome[]} chain
 */
export const causes = (chain) => h('ul.rows.causes', chain.map((link) =>
  h('li', badge(link.outcome), h('span.subject', datedLink(link), link.date !== chain[0].date && h('span.soft', ` for ${link.date}`)),
    h('span.reason', capital(link.reason)), link.run && runLink(link.run, `Open run ${link.run}`))));

/** @param {API.Explanation} explanation @param {Child} action */
export function whyCard({ chain }, action) {
  const [{ date, outcome }] = chain;
  return h('div', { key: 'why' }, card('Why has this not run?', h('div.actions', dateFilter(date, DAYS_REMEMBERED), action),
    outcome === 'succeeded' ? h('ul.rows.causes', h('li', badge(outcome), h('span.reason', `It has run, and has succeeded for ${date}.`))) : causes(chain)));
}
