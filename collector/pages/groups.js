// The list of crash groups, and the page of one group.

import {age, card, count, counted, element, link, note, table} from './elements.js';
import {changedLink, fetchJson, pageLink} from './links.js';
import {plot, sparkline} from './plot.js';

const PAGE_SIZE = 50;
const NATURAL_ORDER = new Intl.Collator('en', {numeric: true}).compare;
const PERIODS = [['1', '24 hours'], ['7', '7 days'], ['30', '30 days'], ['365', 'Year']];

export const versionName = version => version || 'no version';

const go = changes => location.assign(changedLink(changes));

const choice = (changes, isCurrent, label) =>
  element('a', {href: changedLink(changes), 'aria-current': isCurrent}, label);

function timelineCard(timeline, {days = '30'}) {
  const total = timeline.counts.reduce((sum, number) => sum + number, 0);
  return card(
    [`${counted(total, 'report')} in this period`,
     element('nav.tabs', PERIODS.map(([value, label]) =>
       choice({days: value}, value === days, label)))],
    plot(timeline));
}

function pager({offset = 0}, total) {
  const first = Number(offset), next = first + PAGE_SIZE;
  return total > PAGE_SIZE && element('nav.pager',
    first > 0 && link(changedLink({offset: Math.max(0, first - PAGE_SIZE)}), '← Previous'),
    element('span', `${count(first + 1)}–${count(Math.min(next, total))} of ${count(total)}`),
    next < total && link(changedLink({offset: next}), 'Next →'));
}

function selector(anyLabel, values, current, changes) {
  const options = [undefined, ...[...new Set(values)].sort(NATURAL_ORDER)];
  const change = event => go(changes(options[event.target.selectedIndex]));
  return element('select', {'aria-label': anyLabel, change}, options.map(value =>
    element('option', {selected: value === current},
            value === undefined ? anyLabel : value || '(none)')));
}

function filterBar(releases, filter) {
  const ofProduct = releases.filter(({product}) => product === (filter.product ?? product));
  const change = event => go({search: event.target.value.trim() || undefined});
  return element('div.controls',
    selector('All products', releases.map(release => release.product), filter.product,
             product => ({product, version: undefined})),
    selector('All versions', ofProduct.map(release => release.version), filter.version,
             version => ({version})),
    element('input', {type: 'search', placeholder: 'Title, signature or report id',
                      'aria-label': 'Search', value: filter.search, change}));
}

function versionTags(versions) {
  const shown = versions.slice(0, 3), more = versions.length - shown.length;
  return [shown.map(({version}) => element('span.tag', versionName(version))),
          more > 0 && element('span.muted', `+${more}`)];
}

function groupTable({groups, timeline}, {sort = 'count', version, days}) {
  const sorter = (key, label) => choice({sort: key}, key === sort, label);
  return table([
    {title: 'Group', kind: 'wide', cell: group => [
      element('a.title', {href: pageLink(`group/${group.signature}`, {version, days})},
              group.title),
      element('div.muted', group.product)]},
    {title: 'Trend', cell: group => sparkline({...timeline, counts: group.timeline})},
    {title: sorter('count', 'Reports'), kind: 'number', cell: group => count(group.count)},
    {title: 'Versions', cell: group => versionTags(group.versions)},
    {title: sorter('first_seen', 'First seen'), cell: group => age(group.first_seen)},
    {title: sorter('last_seen', 'Last seen'), cell: group => age(group.last_seen)},
  ], groups);
}

const welcome = () => card('No reports yet',
  note('Send the reports of this machine with:'),
  element('pre', `faultline upload --url ${location.origin}${location.pathname}`));

// A search that matches no group may be a report's id, as a client was told it.
async function reportWithId(search = '') {
  const id = search.toLowerCase().replace(/^crashid=|-/g, '');
  return /^[0-9a-f]{4,}$/.test(id) && fetchJson(`reports/${id}`).catch(() => null);
}

export async function groupsView({filter}) {
  const listing = await fetchJson('groups', {...filter, limit: PAGE_SIZE});
  const {totals, releases} = listing;
  const report = totals.groups === 0 && await reportWithId(filter.search);
  const summary = [
    `${counted(totals.reports, 'report')} in ${counted(totals.groups, 'group')}`,
    totals.waiting > 0 && `, ${count(totals.waiting)} waiting to be symbolized`];
  return {
    title: 'Crash groups',
    isUnsettled: totals.waiting > 0 || releases.length === 0,
    content: releases.length === 0 ? welcome() : [
      element('div.heading',
        element('div', element('h1', 'Crash groups'), element('p.muted', summary)),
        filterBar(releases, filter)),
      timelineCard(listing.timeline, filter),
      card(null, report ? reportTable([report]) :
                 totals.groups ? groupTable(listing, filter) : note('No group matches.'),
           pager(filter, totals.groups))],
  };
}

const reportLink = ({id}) => pageLink(`report/${encodeURIComponent(id)}`);

const reportTable = reports => table([
  {title: 'Report', cell: report =>
    link(reportLink(report), element('code', report.id.slice(0, 12)))},
  {title: 'Version', kind: 'wide', cell: report => versionName(report.version)},
  {title: 'Time', cell: report => age(report.time)},
], reports);

const versionTable = (versions, current) => table([
  {title: 'Version', kind: 'wide', cell: ({version}) =>
    choice({version: version === current ? undefined : version}, version === current,
           versionName(version))},
  {title: 'Reports', kind: 'number', cell: row => count(row.count)},
  {title: 'First seen', cell: row => age(row.first_seen)},
  {title: 'Last seen', cell: row => age(row.last_seen)},
], versions);

export async function groupView({id: signature, filter}) {
  const [{groups: [group], timeline}, {reports}] = await Promise.all([
    fetchJson('groups', {...filter, signature, offset: 0}),
    fetchJson('reports', {...filter, signature, limit: PAGE_SIZE})]);
  if (!group)
    throw new Error('This group has no reports. They were removed, or symbolized into another.');
  const ofVersion = filter.version !== undefined &&
    [` of ${versionName(filter.version)} `, link(changedLink({version: undefined}), '(show all)')];
  return {
    title: group.title,
    content: [
      element('nav.trail', link(pageLink(''), 'Crash groups')),
      element('div.heading',
        element('div', element('h1', group.title),
          element('p.muted', group.product, ' · ', counted(group.count, 'report'), ofVersion,
                  ' · signature ', element('code', signature))),
        reports[0] && element('a.button', {href: reportLink(reports[0])},
                              filter.offset > 0 ? 'Open a report' : 'Latest report')),
      timelineCard(timeline, filter),
      element('div.halves',
        card('Reports', reportTable(reports), pager(filter, group.count)),
        card('Versions', versionTable(group.versions, filter.version)))],
  };
}
