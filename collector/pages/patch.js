// Updates the page to match newly built elements. Nodes that did not change stay in place, and with
// them the focus, selected text, open disclosures and what the user has typed.

import {setHandlers} from './elements.js';

const identity = node => node.nodeType === Node.TEXT_NODE ? '' :
  `${node.tagName} ${node.getAttribute('class')} ${node.getAttribute('data-key')}`;

function patchAttributes(node, model) {
  for (const {name} of [...node.attributes]) {
    if (!model.hasAttribute(name) && name !== 'open')
      node.removeAttribute(name);
  }
  for (const {name, value} of model.attributes) {
    if (node.getAttribute(name) !== value)
      node.setAttribute(name, value);
  }
}

function patchNode(node, model) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== model.data)
      node.data = model.data;
    return;
  }
  const {selectedIndex, defaultValue} = model, oldValue = node.defaultValue;
  patchAttributes(node, model);
  setHandlers(node, model.handlers);
  if (node.matches('details[open]'))
    model.build?.();
  patchChildren(node, model);
  if (node.matches('select'))
    node.selectedIndex = selectedIndex;
  else if (defaultValue !== oldValue && node !== document.activeElement)
    node.value = defaultValue;
}

function patchChildren(parent, modelParent) {
  const unused = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const key = identity(node);
    unused.set(key, unused.get(key) ?? []).get(key).push(node);
  }
  const pairs = [...modelParent.childNodes].map(model => [unused.get(identity(model))?.pop(), model]);
  for (const node of [...unused.values()].flat())
    node.remove();

  let next = parent.firstChild;
  for (const [node, model] of pairs) {
    if (node)
      patchNode(node, model);
    if (node === next)
      next = next.nextSibling;
    else
      parent.insertBefore(node ?? model, next);
  }
}

const controlsIn = node => [...node.querySelectorAll('a[href], button, input, select, summary, textarea')];

// If the control with the focus goes away, the nearest one that now stands in its place gets it.
export function patch(root, model) {
  const focused = document.activeElement, places = [];
  for (let node = focused?.parentNode; root.contains(node); node = node.parentNode)
    places.push({node, index: controlsIn(node).indexOf(focused)});
  patchChildren(root, model);
  const place = places.find(({node}) => node.isConnected && controlsIn(node).length > 0);
  if (place && document.activeElement !== focused) {
    const controls = controlsIn(place.node);
    (focused.isConnected ? focused : controls[place.index] ?? controls.at(-1)).focus({preventScroll: true});
  }
}
