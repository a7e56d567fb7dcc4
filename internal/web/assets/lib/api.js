// Calls the API on whichever node answers.

import { pause } from './wait.js';

const ANSWER_WAIT = 15_000;
const PROBE_WAIT = 3_000;
// A change is tried again for this long, which outlasts an election.
const WRITE_WAIT = 30_000;
const UNAVAILABLE = [502, 503, 504];

const others = document.querySelector('meta[name=reprise-nodes]').content.split(' ').filter(Boolean);
const origins = [...new Set([location.origin, ...others])];

// status is live; stale while no node has a leader; or offline while none answers.
// The token is kept only in memory, for the nodes that the session's cookie does not reach.
export const connection = { origin: location.origin, status: 'live', token: '' };

export class Refusal extends Error {
  constructor({ status, title, detail, errors }) {
    super(detail || title);
    this.status = status;
    this.problems = errors ?? [];
  }
}

export const route = (texts, ...values) => String.raw(texts, ...values.map(encodeURIComponent));
export const workflowRoute = (path) => `/workflows/${path.split('/').map(encodeURIComponent).join('/')}`;

export function withQuery(path, query = {}) {
  const text = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return text ? `${path}?${text}` : path;
}

export function leaveNode(origin) {
  if (connection.origin === origin) connection.origin = origins[(origins.indexOf(origin) + 1) % origins.length];
}

async function ask(origin, path, { method = 'GET', query, body, headers, signal }, wait = ANSWER_WAIT) {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), wait);
  const bearer = connection.token && origin !== location.origin && { Authorization: `Bearer ${connection.token}` };
  try {
    return await fetch(origin + withQuery(path, query), {
      method, body, credentials: 'include', headers: { ...headers, ...bearer },
      signal: AbortSignal.any([late.signal, signal].filter(Boolean)),
    });
  } finally {
    clearTimeout(timer);
  }
}

async function accept(response) {
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ title: `The server answered ${response.status}` }));
  if (response.status === 401) dispatchEvent(new Event('reprise-signed-out'));
  throw new Refusal({ ...problem, status: response.status });
}

// tryEachNode returns the first answer that is not a lack of quorum, or else one that is.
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

// read returns the response to a GET. Without a quorum it settles for a node's own copy.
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

export const get = async (path, query, signal) => (await read(path, query, signal)).json();
export const getText = async (path, query, signal) => (await read(path, query, signal)).text();

// seekLeader ends the reading of stale copies once some node has a leader again.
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

// send makes a change. Every try carries the same key, so it takes effect once.
export async function send(path, body, { query } = {}) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join('-');
  const options = {
    method: 'POST', query, body: typeof body === 'object' ? JSON.stringify(body) : body,
    headers: { 'Reprise-CSRF': '1', 'Idempotency-Key': key },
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
