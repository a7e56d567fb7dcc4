// Describes elements, and brings the page in line with a description by changing only what
// differs, so that focus, selection, scroll and typed text outlive an update.
// A string only ever becomes a text node or the value of an attribute.

import { keepingFocus } from './focus.js';

const SVG = 'http://www.w3.org/2000/svg';

/** @typedef {{node: ChildNode, child?: Description | string | number}} Slot A node, and what it was last drawn from. */

/** @type {WeakMap<Node, Map<string | Node, Slot>>} */
const drawn = new WeakMap();

/**
 * h describes an element, as in h('a.button', {href}, 'Edit'). The properties may be left out.
 * A child is text, a description, a list, or a real element that its owner keeps up to date.
 * @template {string} Selector
 * @param {Selector} selector
 * @param {Props | Child} [first]
 * @param {...Child} rest
 * @returns {Description<Selector>}
 */
export function h(selector, first, ...rest) {
  return isProps(first) ? new Description(selector, first, rest) : new Description(selector, {}, [first, ...rest]);
}

/** @param {Props | Child} value @returns {value is Props} */
const isProps = (value) => value?.constructor === Object;

/** @template {string} [Selector=string] */
export class Description {
  /** @param {Selector} selector @param {Props} props @param {Child[]} children */
  constructor(selector, props, children) {
    this.selector = selector;
    this.props = props;
    this.children = children;
  }
}

/**
 * element makes the real element for a description.
 * @template {string} Selector
 * @param {Description<Selector>} description
 */
export function element(description) {
  const holder = document.createDocumentFragment();
  patch(holder, [description]);
  return /** @type {ElementOf<Selector>} */ (holder.firstChild);
}

/** @param {Element | DocumentFragment} parent @param {...Child} children */
export function render(parent, ...children) {
  keepingFocus(parent, () => patch(parent, children));
}

/** @param {Element | DocumentFragment} parent @param {Child[]} children */
function patch(parent, children) {
  /** @type {Map<string | Node, Slot>} */
  const after = new Map();
  const before = drawn.get(parent);
  /** @type {Record<string, number>} */
  const seen = {};
  for (const child of flatten(children)) {
    if (!child && child !== 0) continue;
    if (child instanceof Node) {
      after.set(child, { node: child });
      continue;
    }
    const kind = child instanceof Description ? `${child.selector} ${child.props.key ?? ''}` : '#text';
    const key = `${kind} ${(seen[kind] = (seen[kind] ?? 0) + 1)}`;
    after.set(key, update(before?.get(key) ?? { node: create(child, parent) }, child));
  }
  for (const [key, { node }] of before ?? []) {
    if (!after.has(key) && node.parentNode === parent) node.remove();
  }
  let cursor = parent.firstChild;
  for (const { node } of after.values()) {
    if (node === cursor) cursor = cursor.nextSibling;
    else if (parent.moveBefore && node.isConnected && parent.isConnected) parent.moveBefore(node, cursor);
    else parent.insertBefore(node, cursor);
  }
  drawn.set(parent, after);
}

/** @param {unknown[]} children */
const flatten = (children) => /** @type {Exclude<Child, Child[]>[]} */ (children.flat(Infinity));

/** @param {Description | string | number} child @param {Element | DocumentFragment} parent */
function create(child, parent) {
  if (!(child instanceof Description)) return document.createTextNode('');
  const [tag, ...classes] = child.selector.split('.');
  const inDrawing = tag === 'svg' || parent instanceof SVGElement;
  const node = inDrawing ? document.createElementNS(SVG, tag) : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  return node;
}

/** @param {Slot} slot @param {Description | string | number} child */
function update(slot, child) {
  if (slot.child === child) return slot;
  if (child instanceof Description) {
    const node = /** @type {HTMLElement | SVGElement} */ (slot.node);
    patch(node, child.children);
    const old = slot.child instanceof Description ? slot.child.props : {};
    for (const name in { ...old, ...child.props }) {
      if (old[name] !== child.props[name]) setProperty(node, name, child.props[name]);
    }
  } else {
    slot.node.nodeValue = String(child);
  }
  slot.child = child;
  return slot;
}

/** @param {HTMLElement | SVGElement} node @param {string} name @param {unknown} value */
function setProperty(node, name, value) {
  if (name === 'key') return;
  if (name.startsWith('on')) Object.assign(node, { [name]: withoutResult(value) });
  else if (name === 'style') Object.entries(value ?? {}).forEach(([property, text]) => node.style.setProperty(property, String(text)));
  else if (name === 'checked') Object.assign(node, { checked: Boolean(value) });
  else if (name === 'value' && node.matches('input, select, textarea')) {
    if (!node.matches('input:focus, textarea:focus')) Object.assign(node, { value: value ?? '' });
  } else if (value === false || value == null) node.removeAttribute(name);
  else node.setAttribute(name, value === true && !name.startsWith('aria-') ? '' : String(value));
}

/**
 * The browser cancels an event whose handler returns false, as `key === 'Enter' && next()` does for every other key.
 * @param {unknown} handler
 */
const withoutResult = (handler) => (handler instanceof Function ? (/** @type {Event} */ event) => void handler(event) : null);
