// The page of one group.

import {
  DEFAULT_DAYS, activeFilters, badges, choice, pager, reportTable, timelineCard,
} from './controls.js';
import {
  age, card, count, counted, element, firstRows, link, note, table, versionName,
} from './elements.js';
import {listLink, pageLink, reportLink} from './links.js';
import {name} from './names.js';
import {causeCard, crashCards, failureCard, fetchAnalysis} from './report.js';
import {fetchJson} from './server.js';
import {triageCard} from './triage.js';

const SHOWN_REPORTS = 20, SHOWN_VERSIONS = 20, SHOWN_CALL_PATHS = 5;

const toggle = (parameter, value, filter, label) => choice(
  {[parameter]: value === filter[parameter] ? undefined : value}, value === filter[parameter], label);

const versionCard = ({versions}, filter) => card('versions', counted(versions.length, 'version'),
  firstRows(versions, SHOWN_VERSIONS, 'older version', rows => table([
    {title: 'Version', kind: 'wide',
     cell: ({version}) => toggle('version', version, filter, versionName(version))},
    {title: 'Reports', kind: 'number', cell: row => count(row.count)},
    {title: 'First seen', kind: 'optional', cell: row => age(row.first_seen)},
    {title: 'Last seen', cell: row => age(row.last_seen)},
  ], rows, row => row.version)));

const callPathCard = ({call_paths: paths, call_path_count: total}, filter) =>
  paths.some(({path}) => path) && card('paths', counted(total, 'call path'),
    firstRows(paths, SHOWN_CALL_PATHS, 'rarer path', rows => table([
      {kind: 'wide', cell: ({key, path}) =>
        toggle('call_path', key, filter, element('code', name(path, Infinity)))},
      {kind: 'number', cell: row => count(row.count)},
    ], rows, row => row.key)),
    total > paths.length && note(`These are the ${paths.length} most common.`));

const heading = (group, latest) => element('div.heading',
  element('div', element('h1', name(group.title)),
    element('p.muted', element('span.product', group.product), badges(group)),
    element('p.muted', counted(group.total, 'report'), ' in all · first seen ', age(group.first_seen),
            group.first_version && ` · earliest version ${group.first_version}`,
            ' · signature ', element('code', group.signature))),
  latest && element('a.button', {href: reportLink(latest.id)}, 'Latest report'));

const reportsCard = (group, {reports, total}, filter) => card('reports', 'Reports',
  total > 0 ? reportTable(reports) : note('No stored report matches.'),
  pager(filter, total, SHOWN_REPORTS),
  group.dropped > 0 &&
    note(element('span.muted', `${counted(group.dropped, 'repeat')} dropped to make room.`)));

async function fetchLatest(parameters) {
  const {reports: [latest]} = await fetchJson('reports', {...parameters, limit: 1});
  return latest ? {latest, analysis: await fetchAnalysis(latest.id)} : {};
}

export async function groupView({id, filter}, act) {
  const {offset, ...parameters} = {days: DEFAULT_DAYS, ...filter};
  const [group, listing, {latest, analysis}] = await Promise.all([
    fetchJson(`groups/${id}`, parameters),
    fetchJson('reports', {...parameters, signature: id, offset, limit: SHOWN_REPORTS}),
    fetchLatest({...parameters, signature: id})]);
  if (group.signature !== id) // it was merged, or its reports were regrouped
    return {redirect: pageLink(`group/${group.signature}`, filter)};
  const timeline = {start: group.timeline_start, step: group.timeline_step, counts: group.timeline};
  return {
    title: group.title,
    content: [
      element('nav.trail', link(listLink(), 'Crash groups')),
      heading(group, latest),
      activeFilters(filter, [
        ['version', `Version: ${versionName(filter.version)}`], ['call_path', 'One call path'],
        ['search', `Search: ${filter.search}`], ['annotation', filter.annotation]]),
      analysis && (analysis.error ? failureCard(analysis.error) : causeCard(analysis)),
      element('div.with-sidebar',
        element('div', analysis && !analysis.error && crashCards(analysis, 'Latest report: '),
                callPathCard(group, filter), timelineCard(timeline, filter)),
        element('div', group.symbolized && triageCard(group, act))),
      element('div.halves', versionCard(group, filter), reportsCard(group, listing, filter))],
  };
}
