// Keeps the keyboard's place when an update takes away the element that had the focus.

const CONTROLS = 'a[href], button, input, select, textarea';

/**
 * keepingFocus makes a change within root. If that removes the focused element, the focus goes to the control
 * that is new in its place, as Resume is for Pause, or else to what stands there now. It never goes to another
 * row's button, where the next Enter would act on the wrong thing.
 * @param {Node} root
 * @param {() => void} change
 */
export function keepingFocus(root, change) {
  const focused = document.activeElement;
  if (!focused || !root.contains(focused)) return change();
  const trail = [];
  for (let node = focused; node !== root && node.parentElement; node = node.parentElement) {
    trail.push({ parent: node.parentElement, siblings: [...node.parentElement.children], node });
  }
  change();
  if (document.activeElement !== document.body) return;
  if (focused.isConnected) return focus(focused);
  const place = trail.find(({ parent }) => parent.isConnected);
  if (!place) return;
  const { parent, siblings, node } = place;
  const heir = parent.children[Math.min(siblings.indexOf(node), parent.children.length - 1)];
  const isAnother = heir?.matches(CONTROLS) && (siblings.includes(heir) || node !== focused);
  focus(heir && !isAnother && heir.getClientRects().length ? heir : parent);
}

/** @param {Element} target */
function focus(target) {
  if (!(target instanceof HTMLElement || target instanceof SVGElement)) return;
  if (!target.matches(`${CONTROLS}, [tabindex]`)) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}
