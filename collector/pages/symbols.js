// The build ids whose debug files the collector lacks.

import {PAGE_SIZE, pager} from './controls.js';
import {age, card, count, element, link, note, table, versionName} from './elements.js';
import {listLink, reportLink} from './links.js';
import {name} from './names.js';
import {fetchJson} from './server.js';

const missingTable = rows => table([
  {title: 'File and build id', kind: 'wide', cell: row =>
    [element('strong', name(row.name)), element('div', element('code', row.build_id))]},
  {title: 'Latest in', cell: row => [row.product, ' ', versionName(row.version)]},
  {title: 'Reports', label: 'Reports', kind: 'number', cell: row => count(row.count)},
  {title: 'Last seen', label: 'Last', cell: row => link(reportLink(row.latest), age(row.last_seen))},
], rows, row => row.build_id);

export async function symbolsView({filter}) {
  const [{missing, total}, status] = await Promise.all([
    fetchJson('missing-symbols', {...filter, limit: PAGE_SIZE}), fetchJson('status')]);
  return {
    title: 'Missing symbols',
    content: [
      element('nav.trail', link(listLink(), 'Crash groups')),
      element('div.heading', element('div', element('h1', 'Missing symbols'),
        element('p.muted', 'These files are in the stacks of crashes, and the collector has no ' +
                           'debug information for them.'))),
      card('missing.stacked', null, total > 0 ? missingTable(missing) : note('None are missing.'),
           pager(filter, total)),
      card('advice', 'Sending them',
        note(!status.takes_symbols && 'First restart the collector with FAULTLINE_SYMBOL_KEY set. ',
             'Run this where the debug files are, with the symbol key in FAULTLINE_SYMBOL_KEY. ' +
             'The reports are then grouped again.'),
        element('pre',
                `faultline upload-symbols --url ${location.origin}${location.pathname} build/`))],
  };
}
