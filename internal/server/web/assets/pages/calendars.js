// One calendar at a time, drawn as a year.

import { get, route } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { go, here, param } from '../lib/router.js';
import { empty, heading, notice } from '../ui/parts.js';

const MOST_CALENDARS = 1000;
const WEEKDAYS = ['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday'];
/**
 * The first that holds of a day decides how it looks.
 * @type {[key: Exclude<keyof API.CalendarDay, 'date'>, words: string][]}
 */
const KINDS = [['listed', 'Listed'], ['partly_listed', 'Partly listed'], ['weekend', 'Weekend'], ['unknown', 'Not known yet']];
const MONTH = new Intl.DateTimeFormat('en', { month: 'long', timeZone: 'UTC' });

/** @param {API.CalendarDay} day */
function dayCell(day) {
  const [kind, words] = KINDS.find(([key]) => day[key]) ?? [];
  return h('td', h('time.day', { datetime: day.date, 'data-kind': kind, title: words }, Number(day.date.slice(-2)), words && h('span.unseen', ` ${words}`)));
}

/** @param {API.CalendarDay[]} days */
function month(days) {
  const first = new Date(days[0].date);
  const cells = [...Array.from({ length: (first.getUTCDay() + 6) % 7 }, () => h('td')), ...days.map(dayCell)];
  return h('table.month',
    h('caption', MONTH.format(first)),
    h('thead', h('tr', WEEKDAYS.map((name) => h('th', { scope: 'col', abbr: name }, name[0])))),
    h('tbody', [...Map.groupBy(cells, (cell, i) => Math.floor(i / 7)).values()].map((week) => h('tr', week))));
}

/** @typedef {{names: string[], calendar: API.Calendar, year: number, days: API.CalendarDay[]}} Year */

/** @param {Year} shown */
function yearView({ names, calendar, year, days }) {
  const working = days.filter((day) => !day.listed && !day.weekend).length;
  /** @param {number} other */
  const yearLink = (other) => h('a', { href: here({ year: other }), 'aria-current': other === year && 'true' }, other);
  return [
    days.some((day) => day.unknown) && notice('warn', 'warning', h('strong', `${calendar.name} is known only through ${calendar.through}`),
      h('p', 'Schedules go on after that, with no holidays but those that are listed.')),
    h('section.card',
      h('header.tools',
        h('select', { 'aria-label': 'Calendar', value: calendar.name, onchange: ({ target }) => go(here({ name: target.value })) },
          names.map((name) => h('option', { key: name, value: name }, name))),
        h('nav.tabs', { 'aria-label': 'Years' }, [year - 1, year, year + 1].map(yearLink)),
        h('div.day-legend', KINDS.filter(([key]) => days.some((day) => day[key])).map(([key, words]) => h('span', h('i.day', { 'data-kind': key }), words)))),
      h('p.sentence.soft', [calendar.description, `${count(days.filter((day) => day.listed).length, 'day')} listed`, count(working, 'working day')].filter(Boolean).join(' · ')),
      h('div.year', [...Map.groupBy(days, ({ date }) => date.slice(0, 7)).values()].map(month))),
  ];
}

/** @returns {Page<{shown?: Year}>} */
export const calendarsPage = () => ({
  title: 'Calendars',
  async load(signal) {
    const names = (await get('/calendars', { limit: MOST_CALENDARS }, signal)).items.map(({ name }) => name);
    const name = param('name') || names[0];
    if (!name) return {};
    const path = /** @type {`/calendars/${string}`} */ (route`/calendars/${name}`);
    const year = Number(param('year')) || new Date().getFullYear();
    const [calendar, { items: days }] = await Promise.all([get(path, {}, signal), get(`${path}/days`, { year }, signal)]);
    return { shown: { names: [...new Set([...names, name])], calendar, year, days } };
  },
  view: ({ shown }) => [
    heading(h('h1', 'Calendars')),
    shown ? yearView(shown) : h('section.card', empty('calendar', 'No calendars', 'A calendar lists holidays for schedules to leave out. Define one in a file, with “kind: calendar”.')),
  ],
});
