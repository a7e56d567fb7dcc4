// For a value that the type checker cannot see is there.

/**
 * @template T
 * @param {T | null | undefined} value
 * @returns {T}
 */
export function must(value) {
  if (value == null) throw new TypeError('A value that the page relies on is missing.');
  return value;
}
