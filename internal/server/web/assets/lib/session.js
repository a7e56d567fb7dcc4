// Who is signed in, and what they may do. The server decides; this only hides what it would refuse.

import { connection, endSessions, get, send } from './api.js';

/** @type {API.Role[]} */
const ROLES = ['viewer', 'operator', 'admin'];

/** @type {{me: API.Identity | null, signedOut: boolean}} */
export const session = { me: null, signedOut: false };

/** @param {API.Role} role */
export const may = (role) => session.me !== null && ROLES.indexOf(session.me.role) >= ROLES.indexOf(role);

// mayRunCluster is true of an admin whom no folders limit.
export const mayRunCluster = () => may('admin') && !session.me?.folders.length;

export async function identify() {
  session.me = await get('/me');
  session.signedOut = false;
}

/** @param {string} token */
export async function signIn(token) {
  connection.token = token;
  try {
    await send('/session', { token });
    await identify();
  } catch (error) {
    connection.token = '';
    throw error;
  }
}

export async function signOut() {
  await endSessions();
  sessionStorage.clear();
  dispatchEvent(new Event('reprise-signed-out'));
}
