// Seeded input for the property tests, and task graphs.

// tasksOf turns {load: ['extract']} into tasks.
export const tasksOf = (needsByName) => Object.entries(needsByName).map(([name, needs]) => ({ name, needs }));

// randomTasks gives the same graph, with no cycle, for the same seed.
export function randomTasks(seed) {
  const below = randomNumbers(seed);
  const tasks = Array.from({ length: 1 + below(40) }, (_, i) => ({
    name: `t${i}`,
    needs: [...new Set(Array.from({ length: i && below(4) }, () => `t${below(i)}`))],
  }));
  return seed % 2 ? tasks : tasks.reverse();
}

// randomNumbers returns a function that gives a whole number below its argument.
export function randomNumbers(seed) {
  let state = seed;
  return (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state >>> 8) % limit;
  };
}

export const SEEDS = Array.from({ length: 200 }, (_, i) => i + 1);
