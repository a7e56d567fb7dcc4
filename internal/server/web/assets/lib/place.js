// Remembers how far each entry of the history was scrolled, and which link had the focus. The browser
// would restore that too early, before the page has its data.

/** @typedef {{top: number, link?: string | null}} Place */

/** @type {Map<number, Place>} */
const places = new Map();
let entry = 0;
/** @type {Place | undefined} */
let owed;

history.scrollRestoration = 'manual';

/** @returns {Place} */
const present = () => owed ?? { top: scrollY, link: document.activeElement?.closest('main a')?.getAttribute('href') };

// arrive is called when the address has changed, while the page that is left is still shown.
export function arrive() {
  if (history.state?.entry === entry) return;
  places.set(entry, present());
  if (!history.state?.entry) history.replaceState({ entry: Math.random() }, '');
  entry = history.state.entry;
  owed = places.get(entry) ?? history.state.place;
}

// restorePlace is called after each drawing of loaded data, since a page may grow to its full height in steps.
export function restorePlace() {
  if (!owed) return;
  const { top, link } = owed;
  scrollTo(0, top);
  const links = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('main a[href]'));
  [...links].find((a) => a.getAttribute('href') === link)?.focus({ preventScroll: true });
  if (scrollY >= top - 1) owed = undefined;
}

for (const type of ['keydown', 'pointerdown', 'wheel']) addEventListener(type, () => (owed = undefined), { capture: true, passive: true });
addEventListener('beforeunload', () => history.replaceState({ entry, place: present() }, ''));
