// Icons on a 16-unit grid. Every state has a shape of its own.

import { h } from '../lib/dom.js';

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5z';
const TICK = 'M5.3 8.2l1.9 1.9l3.5-4';

const OUTLINES = {
  play: 'M4.5 2.8v10.4l8.5-5.2z',
  pause: 'M5.5 3v10M10.5 3v10',
  restart: 'M2.6 6.5a5.6 5.6 0 1 1 .2 3.6M2.3 2.7v4h4',
  recover: 'M3 3v10M6.5 3.2v9.6l7-4.8z',
  stop: 'M3.5 3.5h9v9h-9z',
  close: 'M4 4l8 8M12 4l-8 8',
  check: 'M3 8.5l3.2 3.2l6.8-7.4',
  plus: 'M8 3v10M3 8h10',
  minus: 'M3 8h10',
  up: 'M3.5 10l4.5-4.5l4.5 4.5',
  down: 'M3.5 6l4.5 4.5l4.5-4.5',
  end: 'M3.5 4l4.5 4.5l4.5-4.5M3.5 12.5h9',
  download: 'M8 2v8M4.8 7l3.2 3.2l3.2-3.2M2.5 11v2.5h11V11',
  lock: 'M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2',
  fit: 'M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9zM10.4 10.4l3.1 3.1',
  edit: 'M2.5 13.5l.7-3l7.8-7.8l2.3 2.3l-7.8 7.8z',
  calendar: 'M2.5 3.5h11v10h-11zM2.5 6.5h11M5.5 2v3M10.5 2v3',
  theme: `${RING}M8 1.75v12.5M8 5l4.5-1M8 8.5l6-1.5M8 12l6-2`,
  leave: 'M6.5 2.5h-4v11h4M6.5 8h7M11 5l3 3l-3 3',
  flow: 'M1.5 6h4v4h-4zM10.5 1.5h4v4h-4zM10.5 10.5h4v4h-4zM5.5 8H8M10.5 3.5H8v9h2.5',
  leader: 'M2.5 12.5h11l.8-7.5l-3.6 2.5L8 3L5.3 7.5L1.7 5z',
  ring: RING,
  spinner: 'M8 1.75a6.25 6.25 0 1 1-6.25 6.25',
  clock: `${RING}M8 4.8V8l2.2 1.4`,
  slash: `${RING}M3.7 12.3l8.6-8.6`,
  skip: 'M3.5 4l4 4l-4 4M8.5 4l4 4l-4 4',
  paused: `${RING}M6.4 5.7v4.6M9.6 5.7v4.6`,
  done: RING + TICK,
  person: 'M8 2.2a2.7 2.7 0 1 0 0 5.4a2.7 2.7 0 0 0 0-5.4zM2.8 14c.3-5.4 10.1-5.4 10.4 0z',
};

// A solid icon is a filled shape and the mark that is cut out of it.
const SOLIDS = {
  success: [RING, TICK],
  failure: ['M3.5 2h9L14 3.5v9L12.5 14h-9L2 12.5v-9z', 'M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4'],
  suspended: [RING, 'M6.4 5.7v4.6M9.6 5.7v4.6'],
  aborted: ['M5.4 1.8h5.2l3.6 3.6v5.2l-3.6 3.6H5.4l-3.6-3.6V5.4z', 'M5.2 8h5.6'],
  unknown: ['M8 1l7 7l-7 7l-7-7z', 'M6.5 6.6c.2-1.8 3-1.7 3 0c0 1-1.5 1-1.5 2.2M8 11v.01'],
  warning: ['M8 2l6.5 11.5h-13z', 'M8 6.3v3M8 11.5v.01'],
};

/** @typedef {keyof typeof OUTLINES | keyof typeof SOLIDS | 'mended'} Icon */

/** @param {Icon} name @returns {name is keyof typeof SOLIDS} */
const isSolid = (name) => name in SOLIDS;

/** @param {Icon} name */
export function shapes(name) {
  if (name === 'mended') {
    return [h('path.solid.was-bad', { d: 'M8 1.75a6.25 6.25 0 0 0 0 12.5z' }), h('path.solid', { d: 'M8 1.75a6.25 6.25 0 0 1 0 12.5z' }), h('path.cut', { d: TICK })];
  }
  return isSolid(name) ? [h('path.solid', { d: SOLIDS[name][0] }), h('path.cut', { d: SOLIDS[name][1] })] : h('path', { d: OUTLINES[name] });
}

/** @param {Icon} name */
export const icon = (name) => h('svg.icon', { key: name, viewBox: '0 0 16 16', 'aria-hidden': true, 'data-icon': name }, shapes(name));

export const logo = () =>
  h('svg.logo', { viewBox: '0 0 24 24', 'aria-hidden': true },
    h('rect', { width: 24, height: 24, rx: 6 }),
    [9.5, 14.5].map((cy) => h('circle', { cx: 7.5, cy, r: 1.5 })),
    h('path', { d: 'M11.5 6h1.3v12h-1.3zM14.5 6h3.3v12h-3.3z' }));
