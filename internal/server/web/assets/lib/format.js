// Numbers, durations and times in words.

import { must } from './must.js';

/** @typedef {{started_at?: string, ended_at?: string}} Span A run or an attempt. */

export const viewerZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {number} n */
export const number = (n) => n.toLocaleString('en');
/** @param {number} n @param {string} noun */
export const count = (n, noun, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;
/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
/** @param {string} name */
export const words = (name) => capital(name.replaceAll('_', ' '));

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(3, Math.floor(Math.log2(n || 1) / 10));
  return power ? `${(n / 1024 ** power).toFixed(1)} ${['KiB', 'MiB', 'GiB'][power - 1]}` : count(n, 'byte');
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const ms = Math.max(0, Math.round(milliseconds));
  if (ms < 1000) return `${ms}ms`;
  if (ms < 10_000) return `${Math.floor(ms / 100) / 10}s`;
  const seconds = Math.floor(ms / 1000);
  const parts = [[Math.floor(seconds / 86400), 'd'], [Math.floor(seconds / 3600) % 24, 'h'], [Math.floor(seconds / 60) % 60, 'm'], [seconds % 60, 's']];
  const first = parts.findIndex(([n]) => n);
  return parts.slice(first, first + 2).filter(([n]) => n).map((part) => part.join('')).join(' ');
}

/**
 * elapsed is how long a run or an attempt took, or has taken so far.
 * @param {Span} span
 */
export const elapsed = ({ started_at = '', ended_at }) => Math.max(0, (ended_at ? Date.parse(ended_at) : Date.now()) - Date.parse(started_at));
/** @param {Span} [span] */
export const took = (span) => (span?.started_at ? duration(elapsed(span)) : '');

/** @param {string} time */
export function relative(time) {
  const ahead = Date.parse(time) - Date.now();
  const gap = Math.abs(ahead);
  if (gap < 1000) return 'now';
  const text = duration(gap - (gap % (gap < 60_000 ? 1000 : 60_000)));
  return ahead > 0 ? `in ${text}` : `${text} ago`;
}

/** @type {Map<string, Intl.DateTimeFormat>} */
const formats = new Map();

/** @param {string} timeZone */
function formatFor(timeZone) {
  return new Intl.DateTimeFormat('en-GB', {
    timeZone, weekday: 'short', day: 'numeric', month: 'short', year: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit',
  });
}

/** @param {string} time @returns {string} */
export function clock(time, zone = viewerZone) {
  try {
    if (!formats.has(zone)) formats.set(zone, formatFor(zone));
  } catch {
    return `${clock(time, 'UTC')} UTC`; // the server knows a zone that this browser does not
  }
  return must(formats.get(zone)).format(new Date(time)).replace(',', '');
}

/** @param {API.Schedule | API.WorkflowSummary} schedule */
export function runsMade({ runs_made, remaining }) {
  return remaining == null ? `${count(runs_made, 'scheduled run')} made` : `${number(runs_made)} of ${count(runs_made + remaining, 'run')} made`;
}
