import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { openPage } from './page.js';

const DEAD = null;

// answer(node, url) returns a status, a body and perhaps headers, or DEAD to drop the connection.
let answer;
let requests = [];

async function startNode(node) {
  const server = createServer((request, response) => {
    requests.push({ node, url: request.url, headers: request.headers });
    const reply = answer(node, request.url);
    if (reply === DEAD) request.destroy();
    else response.writeHead(reply[0], { Connection: 'close', ...reply[2] }).end(JSON.stringify(reply[1]));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

const origins = [await startNode(0), await startNode(1)];
const { window } = openPage(origins[0], origins);
const { connection, get, isFinal, problemsOf, readOutput, route, seekLeader, send, withQuery, workflowRoute } = await import('../assets/lib/api.js');

function nodesAnswer(how) {
  [answer, requests] = [how, []];
  Object.assign(connection, { origin: origins[0], status: 'live', token: '' });
}

test('names stay within their part of an address', () => {
  assert.equal(route`/runs/${'7'}/tasks/${'a/b?c'}`, '/runs/7/tasks/a%2Fb%3Fc');
  assert.equal(workflowRoute('a b/c#d'), '/workflows/a%20b/c%23d');
  assert.equal(withQuery('/runs', { limit: 5, stale: false, cursor: '', q: undefined, follow: true }), '/runs?limit=5&follow=true');
});

test('a read moves to the next node, which alone is sent the token', async () => {
  nodesAnswer((node) => (node ? [200, { name: 'ops' }] : DEAD));
  connection.token = 'secret';
  assert.deepEqual(await get('/me'), { name: 'ops' });
  assert.deepEqual(requests.map(({ headers }) => headers.authorization), [undefined, 'Bearer secret']);
  assert.deepEqual([connection.origin, connection.status], [origins[1], 'live']);
});

test('without a leader reads are stale, until a node is ready', async () => {
  nodesAnswer((node, url) => (url.includes('stale=true') ? [200, 'copy'] : [503, {}]));
  assert.equal(await get('/me'), 'copy');
  await seekLeader();
  assert.equal(connection.status, 'stale');
  answer = (node) => [node ? 200 : 503, {}];
  await seekLeader();
  assert.deepEqual([connection.origin, connection.status], [origins[1], 'live']);
});

test('with no node the page is offline, which may pass', async () => {
  nodesAnswer(() => DEAD);
  await assert.rejects(get('/me'), (error) => error.message === 'No node answers.' && !isFinal(error));
  assert.equal(connection.status, 'offline');
});

test('every try at a change has the same key, and the next change has another', async () => {
  nodesAnswer((node) => (node ? [204] : DEAD));
  await send('/runs/1/cancel');
  await send('/runs/1/cancel');
  const [lost, repeated, next] = requests.map(({ headers }) => headers['idempotency-key']);
  assert.equal(repeated, lost);
  assert.notEqual(next, lost);
});

test('a refusal is not tried again, and gives its detail and problems', async () => {
  const errors = [{ line: 2, message: 'unknown key' }];
  nodesAnswer(() => [422, { title: 'Unprocessable', detail: 'the file has a fault', errors }]);
  const error = await send('/apply', 'name: a').catch((thrown) => thrown);
  assert.deepEqual([error.message, problemsOf(error), isFinal(error), requests.length], ['the file has a fault', errors, true, 1]);
});

test('a redirect is a refusal, and is not followed', async () => {
  for (const status of [301, 302, 303, 307, 308]) {
    nodesAnswer((node, url) => (url === '/moved' ? [200, {}] : [status, {}, { Location: '/moved' }]));
    await assert.rejects(send('/runs/1/cancel'), (error) => error.message.includes('redirect') && isFinal(error));
    assert.equal(requests.length, 1);
  }
});

test('output that is pending is asked for again', async () => {
  nodesAnswer(() => (requests.length < 3 ? [200, undefined, { 'Reprise-Log-Source': 'pending' }] : [200, 'output']));
  assert.equal(await (await readOutput('/runs/1/tasks/a/logs')).json(), 'output');
});

test('a 401 signs the page out, also if it has no body', async (t) => {
  nodesAnswer(() => [401]);
  const signedOut = t.mock.fn();
  window.addEventListener('reprise-signed-out', signedOut);
  await assert.rejects(get('/me'), { message: 'The server answered 401' });
  assert.equal(signedOut.mock.callCount(), 1);
});
