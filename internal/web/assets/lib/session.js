// Who is signed in, and what they may do. The server decides; this only hides what it would refuse.

import { connection, endSessions, get, send } from './api.js';

const ROLES = ['viewer', 'operator', 'admin'];

export const session = { me: null, signedOut: false };

export const may = (role) => ROLES.indexOf(session.me?.role) >= ROLES.indexOf(role);

export async function identify() {
  session.me = await get('/me');
  session.signedOut = false;
}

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
