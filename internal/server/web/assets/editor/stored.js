// Definitions as the cluster has them, and the means not to replace one unseen.

import { read, workflowRoute } from '../lib/api.js';
import { count } from '../lib/format.js';
import { notice } from '../ui/parts.js';

/** @typedef {{text: string, revision: number}} Version A definition. The revision is 0 if there is no such workflow. */

/**
 * definition reads a workflow's revision, by default the current one.
 * @param {string} path
 * @param {{revision?: number, signal?: AbortSignal}} options
 * @returns {Promise<Version>}
 */
export async function definition(path, { revision, signal } = {}) {
  const response = await read(workflowRoute(path), { format: 'yaml', revision }, signal);
  return { text: await response.text(), revision: Number(response.headers.get('ETag')?.match(/\d+/)) };
}

/**
 * onlyAt gives the headers that have a change refused unless the workflow is still at that revision.
 * @param {number} revision
 * @returns {Record<string, string>}
 */
export const onlyAt = (revision) => (revision ? { 'If-Match': `"${revision}"` } : { 'If-None-Match': '*' });

/** @param {API.ApplyReport} report */
export const lossNotice = ({ unknown_runs: lost }) =>
  lost?.length > 0 && notice('warn', 'warning', `The tasks change, so ${count(lost.length, 'run')} can no longer be recovered: ${lost.join(', ')}.`);
