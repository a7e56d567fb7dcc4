// A workflow's persistent variables, as its next run will find them.

import { get, send, workflowRoute } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { may } from '../lib/session.js';
import { ask } from './dialog.js';
import { paramFields, textOf } from './fields.js';
import { button, card, runLink, table } from './parts.js';

/** @param {string} workflow @param {API.Variable} variable */
function setButton(workflow, { name, type, value }) {
  const path = /** @type {`${string}/variables`} */ (`${workflowRoute(workflow)}/variables`);
  return may('operator', workflow) && button('Set', null, () => ask({
    title: `Set ${name}`,
    text: 'Runs that begin from now on find this value.',
    body: paramFields({ [name]: { type, default: value } }),
    verb: 'Set variable',
    async action(form) {
      const now = (await get(path)).items.find((variable) => variable.name === name);
      if (now && now.value !== value) throw new Error(`It has changed to “${now.value}” meanwhile. Go back, and look again.`);
      await send(path, { set: { [name]: textOf(form, `param:${name}`).replaceAll('\r\n', '\n') } });
      return `${name} is set`;
    },
  }), 'quiet');
}

/** @param {API.Variable} variable */
const origin = ({ saved, run }) => (run ? ['Run ', runLink(run)] : saved ? 'An operator' : 'Its default');

/** @param {string} workflow @param {API.VariablePage} variables */
export const variablesCard = (workflow, { items }) => items.length > 0 && card('Persistent variables', null, table([
  ['Name', ({ name }) => h('span.name', name), 'wrap'],
  ['Value', ({ value }) => (value ? h('code', { title: value }, value) : h('span.faint', 'empty')), 'fill'],
  ['From', origin, 'soft wide'],
  [h('span.unseen', 'Actions'), (variable) => setButton(workflow, variable), 'end tight'],
], items, ({ name }) => name));
