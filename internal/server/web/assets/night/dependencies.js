// The workflows of a date as the nodes of a graph.

/**
 * dependencyNodes leaves out the workflows that nothing links. Two may wait for each other across days, and a layout
 * takes no cycle, so the link that would close one is left out too.
 * @param {API.NightWorkflow[]} workflows
 * @param {Set<string>} inTheWay
 * @returns {GraphNode[]}
 */
export function dependencyNodes(workflows, inTheWay) {
  const byPath = new Map(workflows.map((w) => [w.workflow, w]));
  /** @type {Map<string, GraphNode>} */
  const nodes = new Map();
  /** @type {Set<string>} */
  const entered = new Set();
  /** @param {API.NightWorkflow | undefined} w */
  function visit(w) {
    if (!w || entered.has(w.workflow)) return;
    entered.add(w.workflow);
    w.needs?.forEach((path) => visit(byPath.get(path)));
    const marked = inTheWay.has(w.workflow);
    nodes.set(w.workflow, { name: w.workflow, needs: w.needs?.filter((path) => nodes.has(path)), state: w.outcome, marked, note: marked ? '· in the way' : '' });
  }
  // In the order of their paths, so that the drawing stays as it is when outcomes change.
  [...byPath.keys()].sort().forEach((path) => visit(byPath.get(path)));
  const needed = new Set([...nodes.values()].flatMap(({ needs = [] }) => needs));
  return [...nodes.values()].filter(({ name, needs }) => needs?.length || needed.has(name));
}
