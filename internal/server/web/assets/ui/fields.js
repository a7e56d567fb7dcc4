// Form fields. Their names have a prefix, because a form's controls shadow its own properties.

import { h } from '../lib/dom.js';

/** @param {string} label @param {Child} control @param {string} [hint] */
export const field = (label, control, hint) => h('label.field', h('span', label), control, hint && h('small', hint));

/** @param {Props} props @param {string} label @param {string} [hint] */
export const choice = (props, label, hint) => h('label.choice', h('input', props), h('span', label, hint && h('small', hint)));

/** @type {Record<string, string | undefined>} */
const TYPE_HINTS = { int: 'A whole number.', float: 'A number.', time: 'A time, such as 2027-03-01 09:00. With no offset it is in UTC.' };

/**
 * textOf returns what was typed or chosen in a field.
 * @param {FormData} form
 * @param {string} name
 */
export const textOf = (form, name) => String(form.get(name) ?? '');

/**
 * paramFields asks for a workflow's parameters, or for the inputs of a human task.
 * @param {Record<string, API.Param>} params
 */
export function paramFields(params = {}) {
  return Object.entries(params).map(([name, param]) => {
    const choices = param.choices ?? (param.type === 'bool' && ['false', 'true']);
    const props = { name: `param:${name}`, required: param.required, value: param.default ?? '', autocomplete: 'off' };
    const control = choices
      ? h('select', props, !param.default && h('option', { value: '' }, 'Choose'), choices.map((value) => h('option', { value }, value)))
      : props.value.includes('\n') ? h('textarea', props) : h('input', props);
    return field(param.required ? `${name} (required)` : name, control, [param.description, TYPE_HINTS[param.type]].filter(Boolean).join(' · '));
  });
}

/**
 * paramValues returns those that differ from their defaults.
 * @param {FormData} form
 * @param {Record<string, API.Param>} params
 * @returns {Record<string, string>}
 */
export function paramValues(form, params = {}) {
  const given = Object.keys(params).map((name) => [name, textOf(form, `param:${name}`)]);
  return Object.fromEntries(given.filter(([name, value]) => params[name].required || value !== (params[name].default ?? '')));
}
