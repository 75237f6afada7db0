// The parts that the list of groups and a group's page share.

import {
  age, card, count, counted, element, link, table, versionName,
} from './elements.js';
import {changedLink, reportLink} from './links.js';
import {name} from './names.js';
import {plot} from './plot.js';

export const PAGE_SIZE = 50;
export const DEFAULT_DAYS = 'all';
const PERIODS = [['1', '24 hours'], ['7', '7 days'], ['30', '30 days'], ['365', 'Year'],
                 ['all', 'All time']];

export const choice = (changes, isCurrent, ...label) =>
  element('a', {href: changedLink(changes), 'aria-current': isCurrent}, label);

// Each option is [value, label]. The first has no value, and stands for no filter.
export function selector(options, current, changes) {
  const all = options.some(([value]) => value === current) ? options :
                                                             [...options, [current, current]];
  const change = event => location.assign(changedLink(changes(all[event.target.selectedIndex][0])));
  return element('select', {'aria-label': options[0][1], change},
    all.map(([value, label]) => element('option', {selected: value === current}, label)));
}

export function timelineCard(timeline, {days = DEFAULT_DAYS}) {
  const total = timeline.counts.reduce((sum, number) => sum + number, 0);
  return card('timeline',
    [element('span', counted(total, 'report'), days !== 'all' && ' in this period'),
     element('nav.tabs', {'aria-label': 'Period'},
       PERIODS.map(([value, label]) => choice({days: value}, value === days, label)))],
    plot(timeline));
}

export function pager({offset = 0}, total, pageSize = PAGE_SIZE) {
  const first = Number(offset), next = first + pageSize;
  const step = (to, label) =>
    element('a', {href: changedLink({offset: to}), 'data-key': label}, label);
  return (total > pageSize || first > 0) && element('nav.pager',
    first > 0 && step(Math.max(0, first - pageSize), '← Previous'),
    element('span', `${count(first + 1)}–${count(Math.min(next, total))} of ${count(total)}`),
    next < total && step(next, 'Next →'));
}

// Each filter is [parameter, text]. Those that are in use are shown, with a link that clears them.
export function activeFilters(filter, filters) {
  const active = filters.filter(([parameter]) => filter[parameter] !== undefined);
  return active.length > 0 && element('p.chips', active.map(([parameter, text]) =>
    element('a.chip', {href: changedLink({[parameter]: undefined}), title: 'Clear this filter'},
            text, ' ✕')));
}

const badge = (kind, text, title) => element(`span.badge.${kind}`, {title}, text);

export const badges = group => [
  group.status === 'regressed' &&
    badge('regressed', group.regressed_in ? `Regressed in ${group.regressed_in}` : 'Regressed'),
  group.status === 'resolved' &&
    badge('resolved', group.resolved_in ? `Resolved in ${group.resolved_in}` : 'Resolved'),
  group.status === 'ignored' && badge('ignored', 'Ignored'),
  group.new && badge('new', `New in ${group.first_version}`, 'Not seen in any earlier version'),
  group.rising && badge('rising', 'Rising', `${counted(group.last_day, 'report')} in 24 hours, ` +
                                            `after ${count(group.week_before)} in the week before`),
];

export const reportTable = (reports, withTitles) => table([
  {title: 'Report', cell: ({id}) => link(reportLink(id), element('code', id.slice(0, 12)))},
  ...withTitles ? [{title: 'Title', kind: 'wide', cell: report => name(report.title)}] : [],
  {title: 'Version', kind: withTitles ? undefined : 'wide',
   cell: report => versionName(report.version)},
  {title: 'Time', cell: report => age(report.time)},
], reports, report => report.id);
