// How each state is told: by a colour, a shape and a word.

import { h } from '../lib/dom.js';
import { words } from '../lib/format.js';
import { icon } from './icons.js';

/** @type {Record<State, [tone: Tone, shape: Icon, word?: string]>} */
const LOOKS = {
  queued: ['quiet', 'clock'],
  pending: ['quiet', 'ring'],
  running: ['busy', 'spinner'],
  recovering: ['busy', 'restart'],
  waiting: ['ask', 'clock'],
  asking: ['ask', 'person', 'Needs approval'],
  suspending: ['warn', 'paused'],
  suspended: ['warn', 'suspended'],
  canceling: ['quiet', 'spinner'],
  aborting: ['bad', 'spinner'],
  succeeded: ['good', 'success'],
  mended: ['good', 'mended', 'Failed, then succeeded'],
  failed: ['bad', 'failure'],
  aborted: ['bad', 'aborted'],
  canceled: ['quiet', 'slash'],
  unknown: ['warn', 'unknown'],
  skipped: ['quiet', 'skip'],
  recoverable: ['warn', 'recover'],
  missed: ['warn', 'warning'],
  on_demand: ['quiet', 'play'],
  active: ['good', 'clock'],
  paused: ['quiet', 'paused'],
  held: ['warn', 'suspended'],
  finished: ['quiet', 'done'],
  upcoming: ['quiet', 'clock'],
  not_due: ['quiet', 'skip'],
  excluded: ['quiet', 'skip'],
  not_run: ['quiet', 'ring'],
  overlap: ['warn', 'skip', 'Skipped'],
  in_the_way: ['bad', 'warning'],
  on_time: ['good', 'clock'],
  at_risk: ['bad', 'warning'],
  deadline_missed: ['bad', 'failure', 'Missed'],
  met: ['good', 'success'],
  met_late: ['warn', 'done'],
  unforecast: ['quiet', 'ring', 'No forecast'],
  overrun: ['warn', 'clock'],
  unplaceable: ['warn', 'slash', 'No node'],
  undelivered: ['warn', 'warning'],
  terminated: ['bad', 'aborted'],
  reachable: ['good', 'success', 'Up'],
  unreachable: ['bad', 'failure'],
  drained: ['quiet', 'paused'],
  stopping: ['warn', 'paused'],
};

/** @param {State} state */
export function look(state) {
  const [tone, shape, word = words(state)] = LOOKS[state] ?? LOOKS.pending;
  return { tone, shape, word };
}

/** @param {State} state */
export const stateIcon = (state) => h('span.state', { 'data-tone': look(state).tone }, icon(look(state).shape));

/** @param {State} state */
export function badge(state, selector = 'span.state') {
  const { tone, shape, word } = look(state);
  return h(selector, { 'data-tone': tone, 'data-state': state }, icon(shape), h('span', word));
}

/** @param {State} state */
export const pill = (state) => badge(state, 'span.state.pill');

/** @param {API.Task} task @returns {State} */
export function taskState(task) {
  if (task.actions?.length) return 'asking';
  const failedBefore = task.attempts.some(({ state }) => ['failed', 'aborted', 'unknown'].includes(state));
  return task.state === 'succeeded' && failedBefore ? 'mended' : task.state;
}
