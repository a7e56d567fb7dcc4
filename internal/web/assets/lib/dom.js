// Describes elements, and brings the page in line with a description by changing only what
// differs, so that focus, selection, scroll and typed text outlive an update.
// A string only ever becomes a text node or the value of an attribute.

const SVG = 'http://www.w3.org/2000/svg';
const drawn = new WeakMap();

// h describes an element, as in h('a.button', {href}, 'Edit'). The properties may be left out.
// A child is text, a description, a list, or a real element that its owner keeps up to date.
export function h(selector, ...rest) {
  const props = rest[0]?.constructor === Object ? rest.shift() : {};
  return new Description(selector, props, rest);
}

class Description {
  constructor(selector, props, children) {
    Object.assign(this, { selector, props, children });
  }
}

// element makes the real element for a description.
export function element(description) {
  const holder = document.createDocumentFragment();
  render(holder, description);
  return holder.firstChild;
}

export function render(parent, ...children) {
  const before = drawn.get(parent) ?? new Map();
  const after = new Map();
  const seen = {};
  for (const child of children.flat(Infinity)) {
    if (!child && child !== 0) continue;
    if (child instanceof Node) {
      after.set(child, { node: child });
      continue;
    }
    const kind = `${child.selector ?? '#text'} ${child.props?.key ?? ''}`;
    const key = `${kind} ${(seen[kind] = (seen[kind] ?? 0) + 1)}`;
    after.set(key, update(before.get(key) ?? { node: create(child, parent) }, child));
  }
  for (const [key, { node }] of before) {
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

function create(child, parent) {
  if (!(child instanceof Description)) return document.createTextNode('');
  const [tag, ...classes] = child.selector.split('.');
  const node = tag === 'svg' || parent.namespaceURI === SVG ? document.createElementNS(SVG, tag) : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  return node;
}

function update(slot, child) {
  if (slot.child === child) return slot;
  if (child instanceof Description) {
    render(slot.node, child.children);
    const old = slot.child?.props ?? {};
    for (const name in { ...old, ...child.props }) {
      if (old[name] !== child.props[name]) setProperty(slot.node, name, child.props[name]);
    }
  } else {
    slot.node.data = child;
  }
  slot.child = child;
  return slot;
}

function setProperty(node, name, value) {
  if (name === 'key') return;
  if (name.startsWith('on')) node[name] = value;
  else if (name === 'style') Object.entries(value ?? {}).forEach(([property, text]) => node.style.setProperty(property, text));
  else if (name === 'value' && node.matches('input, select, textarea')) {
    if (!node.matches('input:focus, textarea:focus')) node.value = value ?? '';
  } else if (value === false || value == null) node.removeAttribute(name);
  else node.setAttribute(name, value === true && !name.startsWith('aria-') ? '' : value);
}
