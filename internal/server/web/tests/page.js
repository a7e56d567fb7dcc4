// Stands in for the little of a page that modules touch as they load. Import them after openPage.

export function openPage(address, otherNodes = []) {
  const window = new EventTarget();
  const entries = [address];
  const show = (index, to) => {
    globalThis.location = new URL(to, location);
    entries[index] = location.href;
  };
  Object.assign(globalThis, {
    location: new URL(address),
    history: { pushState: (state, title, to) => show(entries.length, to), replaceState: (state, title, to) => show(entries.length - 1, to) },
    document: Object.assign(new EventTarget(), { querySelector: () => ({ getAttribute: () => otherNodes.join(' ') }) }),
    dispatchEvent: (event) => window.dispatchEvent(event),
    PopStateEvent: Event,
  });
  return { window, entries };
}
