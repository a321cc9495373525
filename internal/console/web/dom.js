// Builds elements, and brings those on the page up to date. A string only ever becomes a text node or an attribute.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {{ readonly [index: number]: Child, readonly length: number, flat: unknown }} Children */
/** @typedef {{ [Type in keyof HTMLElementEventMap]?: (event: HTMLElementEventMap[Type]) => void }} Listeners */

/**
 * An attribute that is true is set empty, and one that is false or absent is left out, except that `aria-` ones are
 * spelled out. `on` holds listeners. `data-key` gives an element an identity among its siblings, for {@link patch}.
 * @typedef {{ on?: Listeners, [name: string]: string | number | boolean | null | undefined | Listeners }} Attributes
 */

/** @type {WeakMap<EventTarget, Listeners>} */
const listeners = new WeakMap();

/** Attributes that the user's doings set, and that a patch therefore leaves alone. */
const ownState = new Set(["open", "aria-busy"]);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces an element's children.
 * @param {Element} parent
 * @param {...Child} children
 */
export function replace(parent, ...children) {
  parent.replaceChildren(...nodesOf(children));
}

/**
 * Makes an element's children look like these, and touches only what differs, so that focus, selection, scrolling, typed
 * text and open details survive. The given nodes may be thrown away: keep no reference to them, and have their listeners
 * use `event.currentTarget`.
 * @param {Element} parent
 * @param {...Child} children
 */
export function patch(parent, ...children) {
  reconcile(parent, nodesOf(children));
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function reconcile(parent, wanted) {
  const present = childrenOf(parent);
  if (present.length === wanted.length && present.every((node, i) => identity(node) === identity(wanted[i]))) {
    present.forEach((node, i) => imitate(node, wanted[i]));
    return;
  }
  const spare = Map.groupBy(present.reverse(), identity);
  const nodes = wanted.map((model) => imitate(spare.get(identity(model))?.pop(), model));
  for (const node of [...spare.values()].flat()) node.remove();

  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) {
      next = next.nextSibling;
    } else if (node.contains(document.activeElement)) {
      next = node.nextSibling; // Moving it would lose the focus. Those before it are moved past it in their turn.
    } else {
      parent.insertBefore(node, next);
    }
  }
}

/**
 * Several times quicker than spreading `childNodes`.
 * @param {Node} parent
 */
function childrenOf(parent) {
  const children = [];
  for (let child = parent.firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

/** @param {Node} node */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("data-key") ?? node.getAttribute("class")?.split(" ", 1)[0]}`;
}

/**
 * @param {Node | undefined} node
 * @param {Node} model
 */
function imitate(node, model) {
  if (!node) return model;
  if (!(node instanceof Element && model instanceof Element)) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return node;
  }
  for (const name of node.getAttributeNames()) {
    if (!ownState.has(name) && !model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const name of model.getAttributeNames()) {
    const value = model.getAttribute(name) ?? "";
    if (!ownState.has(name) && node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  if (listeners.has(model) || listeners.has(node)) listen(node, listeners.get(model) ?? {});
  reconcile(node, childrenOf(model));
  return node;
}

/**
 * @template {Element} Filled
 * @param {Filled} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, { on, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "boolean" && !name.startsWith("aria-")) element.toggleAttribute(name, value);
    else if (value !== null && value !== undefined) element.setAttribute(name, String(value));
  }
  if (on) listen(element, on);
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/**
 * @param {Element} element
 * @param {Listeners} on
 */
function listen(element, on) {
  listeners.set(element, on);
  for (const type of Object.keys(on)) element.addEventListener(type, dispatch);
}

/**
 * @this {Element}
 * @param {Event} event
 */
function dispatch(event) {
  /** @type {Record<string, EventListener | undefined>} */ (listeners.get(this))[event.type]?.(event);
}

/**
 * @param {Child} child
 * @param {Node[]} nodes is added to.
 */
function nodesOf(child, nodes = []) {
  if (Array.isArray(child)) child.forEach((each) => nodesOf(each, nodes));
  else if (child instanceof Node) nodes.push(child);
  else if (child || child === 0) nodes.push(new Text(String(child)));
  return nodes;
}
