// What is being written, and the version that it began from. It outlives a reload, and a visit to another page.

/** @typedef {{text: string, base: import('./stored.js').Version}} Draft */

/** @param {string} path */
const keyOf = (path) => `edit ${path}`;

/** @param {string} path @returns {Draft | null} */
export const readDraft = (path) => JSON.parse(sessionStorage.getItem(keyOf(path)) ?? 'null');

/** @param {string} path */
export const dropDraft = (path) => sessionStorage.removeItem(keyOf(path));

/** @param {string} path @param {Draft} draft */
export function keepDraft(path, draft) {
  dropDraft(path);
  try {
    if (draft.text !== draft.base.text) sessionStorage.setItem(keyOf(path), JSON.stringify(draft));
  } catch {
    // It is too large to keep, and still in the editor.
  }
}
