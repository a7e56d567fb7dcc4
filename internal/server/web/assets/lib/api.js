// Calls the API on whichever node answers.

import { must } from './must.js';
import { pause } from './wait.js';

/** @typedef {{method?: string, query?: Query, body?: string, headers?: Record<string, string>, signal?: AbortSignal}} Options */

const ANSWER_WAIT = 15_000;
const PROBE_WAIT = 3_000;
// A change is tried again for this long, which outlasts an election.
const WRITE_WAIT = 30_000;
const UNAVAILABLE = [502, 503, 504];

const others = must(document.querySelector('meta[name=reprise-nodes]')?.getAttribute('content')).split(' ').filter(Boolean);
const origins = [...new Set([location.origin, ...others])];

/**
 * status is live; stale while no node has a leader; or offline while none answers.
 * The token is kept only in memory, for the nodes that the session's cookie does not reach.
 * @type {{origin: string, status: 'live' | 'stale' | 'offline', token: string}}
 */
export const connection = { origin: location.origin, status: 'live', token: '' };

export class Refusal extends Error {
  /** @param {API.Error} answer */
  constructor({ status, title, detail, errors }) {
    super(detail || title);
    this.status = status;
    this.problems = errors ?? [];
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
/** @param {unknown} error */
export const problemsOf = (error) => (error instanceof Refusal ? error.problems : []);

/**
 * isFinal tells a refusal of the request itself from an outage, which may pass.
 * @param {unknown} error
 */
export const isFinal = (error) => error instanceof Refusal && error.status < 500;

/** @param {TemplateStringsArray} texts @param {...string} values */
export const route = (texts, ...values) => String.raw(texts, ...values.map(encodeURIComponent));
/** @param {string} path */
export const workflowRoute = (path) => `/workflows/${path.split('/').map(encodeURIComponent).join('/')}`;

/** @param {string} path @param {Query} query */
export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${path}?${text}` : path;
}

/** @param {string} origin */
export function leaveNode(origin) {
  if (connection.origin === origin) connection.origin = origins[(origins.indexOf(origin) + 1) % origins.length];
}

/** @param {string} origin @param {string} path @param {Options} options */
async function ask(origin, path, { method = 'GET', query, body, headers, signal }, wait = ANSWER_WAIT) {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), wait);
  const bearer = connection.token && origin !== location.origin && { Authorization: `Bearer ${connection.token}` };
  try {
    return await fetch(origin + withQuery(path, query), {
      method, body, credentials: 'include', headers: { ...headers, ...bearer },
      redirect: 'manual', // following one would turn a change into a GET, whose success would pass for the change's
      // @ts-expect-error TypeScript 4.8 lacks AbortSignal.any, and a declaration cannot add it.
      signal: AbortSignal.any([late.signal, signal].filter(Boolean)),
    });
  } finally {
    clearTimeout(timer);
  }
}

/** @param {Response} response */
async function accept(response) {
  if (response.ok) return response;
  // A browser hides a redirect's target, and gives its status as 0.
  if (response.status < 400) throw new Refusal({ status: 302, title: 'A proxy answered with a redirect. Load the page again.' });
  const problem = await response.json().catch(() => ({ title: `The server answered ${response.status}` }));
  if (response.status === 401) dispatchEvent(new Event('reprise-signed-out'));
  throw new Refusal({ ...problem, status: response.status });
}

/**
 * tryEachNode returns the first answer that is not a lack of quorum, or else one that is.
 * @param {string} path
 * @param {Options} options
 */
async function tryEachNode(path, options) {
  let unavailable;
  for (const _ of origins) {
    const { origin } = connection;
    try {
      const response = await ask(origin, path, options);
      if (!UNAVAILABLE.includes(response.status)) return response;
      unavailable = response;
    } catch {
      options.signal?.throwIfAborted();
    }
    leaveNode(origin);
  }
  return unavailable;
}

/**
 * read returns the response to a GET. Without a quorum it settles for a node's own copy.
 * @param {string} path
 * @param {Query} [query]
 * @param {AbortSignal} [signal]
 */
export async function read(path, query, signal) {
  let stale = connection.status === 'stale';
  let response = await tryEachNode(`/v1${path}`, { query: { ...query, stale }, signal });
  if (response?.status === 503 && !stale) {
    stale = true;
    response = await tryEachNode(`/v1${path}`, { query: { ...query, stale }, signal });
  }
  connection.status = !response ? 'offline' : stale ? 'stale' : 'live';
  if (!response) throw new Error('No node answers.');
  return accept(response);
}

/**
 * @template {keyof Documents} Path
 * @param {Path} path
 * @param {Query} [query]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Documents[Path]>}
 */
export const get = async (path, query, signal) => (await read(path, query, signal)).json();

/** @param {string} path @param {Query} [query] @param {AbortSignal} [signal] */
export const getText = async (path, query, signal) => (await read(path, query, signal)).text();

/**
 * readOutput is read for a task's output. It asks again while that may still come, as when the task's node reloads.
 * @param {string} path
 * @param {Query} [query]
 * @param {AbortSignal} [signal]
 */
export async function readOutput(path, query, signal) {
  for (;;) { // the server paces this
    const response = await read(path, query, signal);
    if (response.headers.get('Reprise-Log-Source') !== 'pending') return response;
  }
}

/**
 * seekLeader ends the reading of stale copies once some node has a leader again.
 * @param {AbortSignal} signal
 */
export async function seekLeader(signal) {
  for (const origin of origins) {
    if (connection.status !== 'stale') return;
    const response = await ask(origin, '/readyz', { signal }, PROBE_WAIT).catch(() => null);
    if (response?.ok) Object.assign(connection, { origin, status: 'live' });
  }
}

// endSessions clears the cookie of every node that answers, since a browser keeps one for each host.
export async function endSessions() {
  const options = { method: 'DELETE', headers: { 'Reprise-CSRF': '1' } };
  const answers = await Promise.all(origins.map((origin) => ask(origin, '/v1/session', options).catch(() => null)));
  if (!answers.some((response) => response?.ok)) throw new Error('No node answers, so you are still signed in.');
  connection.token = '';
}

/**
 * send makes a change. Every try carries the same key, so it takes effect once.
 * @template [Answer=unknown]
 * @param {string} path
 * @param {Order | string} [body]
 * @param {Pick<Options, 'method' | 'query' | 'headers'>} options
 * @returns {Promise<Answer>}
 */
export async function send(path, body, { method = 'POST', query, headers } = {}) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join('-');
  const options = {
    method, query, body: typeof body === 'object' ? JSON.stringify(body) : body,
    headers: { ...headers, 'Reprise-CSRF': '1', 'Idempotency-Key': key },
  };
  const until = performance.now() + WRITE_WAIT;
  let response = await tryEachNode(`/v1${path}`, options);
  while ((!response || UNAVAILABLE.includes(response.status)) && performance.now() < until) {
    await pause(1000);
    response = await tryEachNode(`/v1${path}`, options);
  }
  if (!response) throw new Error('No node answers. The change may or may not have been stored.');
  await accept(response);
  return response.status === 204 ? null : response.json();
}
