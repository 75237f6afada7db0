// The list of crash groups.

import {
  DEFAULT_DAYS, PAGE_SIZE, activeFilters, badges, choice, pager, reportTable, selector,
  timelineCard,
} from './controls.js';
import {
  age, banner, card, count, counted, element, link, note, size, table, versionName,
} from './elements.js';
import {changedLink, pageLink, rememberList} from './links.js';
import {name} from './names.js';
import {sparkline} from './plot.js';
import {fetchJson} from './server.js';

const TYPING_MILLISECONDS = 200, FOUND_REPORTS = 5, SHOWN_VERSIONS = 2;
const UNRESOLVED = 'open,regressed', ANY_STATUS = 'open,regressed,resolved,ignored';
const STATUSES = [[UNRESOLVED, 'Unresolved'], ['regressed', 'Regressed'], ['resolved', 'Resolved'],
                  ['ignored', 'Ignored'], [ANY_STATUS, 'All']];

let typingTimer;

// Typing replaces the address, so that Back does not step through every letter.
function searchBox(search) {
  const apply = box => {
    clearTimeout(typingTimer);
    if (box.isConnected && (box.value.trim() || undefined) !== search)
      location.replace(changedLink({search: box.value.trim() || undefined}));
  };
  return element('input', {
    type: 'search', 'aria-label': 'Search', value: search ?? '',
    placeholder: 'Function, file, message, value or id',
    input: ({target}) => {
      clearTimeout(typingTimer);
      typingTimer = setTimeout(() => target.handlers.search({target}), TYPING_MILLISECONDS);
    },
    search: ({target}) => apply(target),
  });
}

function filterBar(releases, filter) {
  const options = values => [...new Set(values)].map(value => [value, value || '(none)']);
  const ofProduct = releases.filter(({product}) => product === (filter.product ?? product));
  const trends = [['new', `New in ${filter.version ?? 'the latest version'}`], ['rising', 'Rising']];
  return element('div.controls',
    selector([[undefined, 'All products'], ...options(releases.map(row => row.product).sort())],
             filter.product, product => ({product, version: undefined})),
    selector([[undefined, 'All versions'], ...options(ofProduct.map(row => row.version))],
             filter.version, version => ({version})),
    selector([[undefined, 'All trends'], ...trends], filter.trend, trend => ({trend})),
    searchBox(filter.search));
}

const statusTabs = (counts, current) => element('nav.tabs', {'aria-label': 'Status'},
  STATUSES.map(([value, label]) => choice({status: value}, value === current, label, ' ',
    element('span.muted', count(value.split(',').reduce((sum, key) => sum + counts[key], 0))))));

const versionTags = ({versions, version_count: total}) => [
  versions.slice(0, SHOWN_VERSIONS).map(({version}) => element('span.tag', versionName(version))),
  total > SHOWN_VERSIONS && element('span.muted', `+${count(total - SHOWN_VERSIONS)}`)];

function groupTable({groups, timeline}, {sort = 'count', version, days, search, annotation}) {
  const sorter = (key, label) => choice({sort: key}, key === sort, label);
  const groupLink = ({signature}) =>
    pageLink(`group/${signature}`, {version, days, search, annotation});
  return table([
    {title: 'Group', kind: 'wide', cell: group => [
      element('a.title', {href: groupLink(group)}, name(group.title)),
      element('div.muted', element('span.product', group.product), badges(group),
              group.note && element('span.remark', group.note))]},
    {title: 'Trend', kind: 'optional',
     cell: group => sparkline({...timeline, counts: group.timeline})},
    {title: sorter('count', 'Reports'), label: 'Reports', kind: 'number',
     cell: group => count(group.count)},
    {title: 'Versions', kind: 'optional', cell: versionTags},
    {title: sorter('first_seen', 'First seen'), label: 'First',
     cell: group => age(group.first_seen)},
    {title: sorter('last_seen', 'Last seen'), label: 'Last', cell: group => age(group.last_seen)},
  ], groups, group => group.signature);
}

const shellWord = text => /^[\w.:/=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

// The token does not give access to the upload key, so the user puts that into the command.
let typedKey = '';
function welcome({needs_upload_key: needsKey}) {
  const command = () => (needsKey ? `FAULTLINE_UPLOAD_KEY=${shellWord(typedKey || 'KEY')} ` : '') +
                        `faultline upload --url ${shellWord(location.origin + location.pathname)}`;
  const input = ({target}) => {
    typedKey = target.value.trim();
    target.closest('section').querySelector('pre').textContent = command();
  };
  return card('welcome', 'No reports yet',
    needsKey && note('This collector needs its upload key. Enter it to complete the command: ',
                     element('input', {'aria-label': 'Upload key', value: typedKey, input})),
    note('To send the reports of a machine, run this on it:'),
    element('pre', command()));
}

const storageBanners = ({full, disk_used: used, disk_limit: limit}, dropped) => [
  full && banner('full', element('strong', 'New reports are being refused. '),
    `Space has run out, with ${size(used)} of reports (the limit is ${size(limit)}), and no ` +
    'repeat is left to drop. Free some with faultline prune, or raise --max-disk.'),
  dropped > 0 && banner('dropped',
    `Space ran short, so ${counted(dropped, 'repeat')} of known crashes ` +
    `${dropped === 1 ? 'was' : 'were'} dropped. They are still counted, and each group keeps ` +
    'its first and newest report for each version.')];

const foundReportsCard = ({reports, total}) => total > 0 && card('found.stacked',
  total > reports.length ? `The latest ${reports.length} of ${count(total)} matching reports` :
                           counted(total, 'matching report'),
  reportTable(reports, true));

// A search looks at groups of every status, unless the user has chosen one.
export async function groupsView({filter}) {
  rememberList();
  const isSearch = filter.search !== undefined || filter.annotation !== undefined;
  const parameters = {days: DEFAULT_DAYS, status: isSearch ? ANY_STATUS : UNRESOLVED, ...filter};
  const [listing, status, found] = await Promise.all([
    fetchJson('groups', {...parameters, limit: PAGE_SIZE}), fetchJson('status'),
    isSearch && fetchJson('reports', {...parameters, offset: 0, limit: FOUND_REPORTS})]);
  const {totals, releases} = listing;
  const summary = [
    `${counted(totals.reports, 'report')} in ${counted(totals.groups, 'group')}`,
    totals.waiting > 0 && `, ${count(totals.waiting)} waiting to be symbolized`];
  return {
    title: 'Crash groups',
    isUnsettled: totals.waiting > 0 || releases.length === 0,
    content: [storageBanners(status, listing.dropped), releases.length === 0 ? welcome(status) : [
      element('div.heading',
        element('div', element('h1', 'Crash groups'), element('p.muted', summary)),
        filterBar(releases, filter)),
      activeFilters(filter, [['annotation', filter.annotation]]),
      timelineCard(listing.timeline, filter),
      card('groups.stacked', statusTabs(listing.statuses, parameters.status),
           totals.groups > 0 ? groupTable(listing, filter) :
             note('No group matches. ', link(pageLink('', {status: ANY_STATUS}), 'Show all groups')),
           pager(filter, totals.groups)),
      found && foundReportsCard(found)]],
  };
}
