// The parts that pages are made of. Strings only ever become text nodes, never markup.

// Control characters would be invisible, and those for direction would reorder the text nearby.
const visible = text => text.replace(/(?![\n\r\t])[\p{Cc}\p{Bidi_Control}]/gu,
  character => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);

export function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function')
      node.addEventListener(name, value);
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

export const card = (title, ...children) =>
  element('section.card', title && element('h2', title), children);

export const note = text => element('p.note', text);

// Each column is {title, cell: (row, index) => children} and perhaps the cells' class, `kind`.
export function table(columns, rows) {
  const cell = (tag, {kind}, children) => element(kind ? `${tag}.${kind}` : tag, [children]);
  return element('div.scroller', element('table',
    columns.some(column => column.title) &&
      element('thead', element('tr', columns.map(column => cell('th', column, column.title)))),
    element('tbody', rows.map((row, index) =>
      element('tr', columns.map(column => cell('td', column, column.cell(row, index))))))));
}

// Leaves out the pairs that have no value.
export const facts = pairs => element('dl', pairs
  .filter(([, value]) => value || value === 0 || value === '')
  .map(([name, value]) => [element('dt', name), element('dd', [value])]));

// Builds its content when it is first opened.
export function disclosure(summary, build) {
  const node = element('details', element('summary', summary));
  node.addEventListener('toggle', () => fill(node, {}, [build()]), {once: true});
  return node;
}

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
  bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;
