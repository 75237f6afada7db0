// The parts that pages are made of. Strings only ever become text nodes, never markup.

// Control characters would be invisible, and those for direction would reorder the text nearby.
const visible = text => text.replace(/(?![\n\r\t])[\p{Cc}\p{Bidi_Control}]/gu,
  character => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);

// Listeners are looked up when the event comes, so that patch.js can replace them.
function dispatch(event) {
  this.handlers[event.type]?.(event);
}

export function setHandlers(node, handlers = {}) {
  node.handlers = handlers;
  for (const type of Object.keys(handlers))
    node.addEventListener(type, dispatch);
}

// An attribute whose value is a function listens for the event of that name.
export function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function')
      setHandlers(node, {...node.handlers, [name]: value});
    else if (value !== undefined && value !== false)
      node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0)
      node.append(typeof child === 'string' ? visible(child) : child);
  }
  return node;
}

// element('td.number', {title: 'optional attributes'}, 'children', ['at', 'any', 'depth'])
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, children[0]?.constructor === Object ? children.shift() : {}, children);
}

export const link = (href, ...children) => element('a', {href}, children);

export const button = (label, click) => element('button', {type: 'button', click}, label);

// `kind` is a class, which also tells the card from its neighbours when the page is updated.
export const card = (kind, title, ...children) =>
  element(`section.card.${kind}`, title && element('h2', title), children);

export const note = (...children) => element('p.note', children);

export const banner = (kind, ...children) =>
  element('p.banner', {'data-key': kind, role: 'status'}, children);

// Each column is {title, cell: (row, index) => children} and perhaps the cells' class, `kind`. On a
// narrow screen the titles are hidden, and a column's `label` stands before each of its cells.
export function table(columns, rows, key = () => undefined) {
  const cell = (tag, {kind, label}, children) =>
    element(kind ? `${tag}.${kind}` : tag, {'data-label': label}, [children]);
  return element('div.scroller', element('table',
    columns.some(column => column.title) &&
      element('thead', element('tr', columns.map(column => cell('th', column, column.title)))),
    element('tbody', rows.map((row, index) => element('tr', {'data-key': key(row)},
      columns.map(column => cell('td', column, column.cell(row, index))))))));
}

// Leaves out the pairs that have no value.
export const facts = pairs => element('dl', pairs
  .filter(([, value]) => value || value === 0 || value === '')
  .map(([name, value]) => [element('dt', name), element('dd', [value])]));

// Builds its content when it is first opened.
export function disclosure(summary, build) {
  const fillOnce = node => node.childElementCount === 1 && fill(node, {}, [build()]);
  const node = element('details', {toggle: event => fillOnce(event.target)},
                       element('summary', summary));
  return Object.assign(node, {build: () => fillOnce(node)});
}

// Shows the first rows, and the others on request.
export const firstRows = (rows, limit, noun, makeTable) => [
  makeTable(rows.slice(0, limit)),
  rows.length > limit &&
    disclosure(counted(rows.length - limit, noun), () => makeTable(rows.slice(limit)))];

export const count = number => number.toLocaleString('en');
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

export const utc = seconds =>
  `${new Date(seconds * 1000).toISOString().slice(0, 19).replace('T', ' ')} UTC`;

export function age(seconds) {
  const elapsed = Date.now() / 1000 - seconds;
  const [unit, length] = [['day', 86400], ['hour', 3600], ['minute', 60]]
    .find(([, length]) => elapsed >= length) ?? [];
  return element('time', {title: utc(seconds)},
                 unit ? `${counted(Math.floor(elapsed / length), unit)} ago` : 'just now');
}

export const size = bytes => bytes < 1024 ? `${bytes} B` :
  bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KiB` :
  bytes < 1024 ** 3 ? `${(bytes / 1024 ** 2).toFixed(1)} MiB` :
                      `${(bytes / 1024 ** 3).toFixed(1)} GiB`;

export const versionName = version => version || 'no version';
