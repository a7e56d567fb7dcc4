// The list of runs, newest first.

import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { here, param } from '../lib/router.js';
import { empty, heading, linkButton, pager, tabs } from '../ui/parts.js';
import { runTable } from '../ui/runs.js';

const PAGE_SIZE = 50;
/** @type {[value: string, text: string][]} */
const STATES = [
  ['', 'All'], ['running,recovering,canceling,aborting', 'Running'], ['queued', 'Queued'], ['suspended,suspending', 'Suspended'],
  ['recoverable', 'Recoverable'], ['failed,unknown', 'Failed'], ['canceled,aborted', 'Stopped'], ['succeeded', 'Succeeded'],
];

/** @returns {Page<API.RunPage>} */
export const runsPage = () => ({
  title: 'Runs',
  load(signal) {
    const recoverable = param('state') === 'recoverable';
    return get('/runs', {
      workflow: param('workflow'), state: !recoverable && param('state'), recoverable, cursor: param('cursor'), limit: PAGE_SIZE, tasks: 'false',
    }, signal);
  },
  view: (page) => [
    heading(h('h1', 'Runs')),
    h('section.card',
      h('header.tools', tabs('State', 'state', STATES), param('workflow') && linkButton(param('workflow'), 'close', here({ workflow: '', cursor: '' }))),
      page.items.length ? runTable(page.items)
        : location.search ? empty('search', 'No run matches', 'Runs appear here as they reach this state.', linkButton('Clear filters', null, '/runs'))
          : empty('play', 'No runs yet', 'Start a workflow, or wait for its schedule.', linkButton('Go to workflows', null, '/workflows'))),
    pager(page),
  ],
});
