// Who is signed in, and what they may do. The server decides; this only hides what it would refuse.

import { connection, endSessions, get, send } from './api.js';

/** @type {API.Role[]} */
const ROLES = ['viewer', 'operator', 'admin'];

/** @type {{me: API.Identity | null, signedOut: boolean}} */
export const session = { me: null, signedOut: false };

/**
 * may tells whether the role is held in the folder of a path such as sales/load or, with no path, in any folder.
 * @param {API.Role} role
 * @param {string} [path]
 */
export function may(role, path) {
  const grants = session.me ? [session.me, ...session.me.grants ?? []] : [];
  return grants.some(({ role: held, folders }) =>
    ROLES.indexOf(held) >= ROLES.indexOf(role) && (!path || !folders.length || folders.includes(path.split('/')[0])));
}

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
