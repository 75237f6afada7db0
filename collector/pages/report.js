// The page of one report.

import {
  age, card, counted, disclosure, element, facts, link, note, size, table, utc,
} from './elements.js';
import {versionName} from './groups.js';
import {downloadLink, fetchJson, pageLink} from './links.js';
import {frameName, stack} from './stack.js';

const DOWNLOADS = [
  ['Minidump', 'dmp'], ['Zip', 'zip'], ['JSON', 'json'], ['Text', 'txt'],
];

const threadName = ({tid, name}) => name ? `Thread ${tid} “${name}”` : `Thread ${tid}`;

function causeCard({diagnosis, damage, omissions}) {
  const remarks = [...diagnosis.evidence, ...damage, ...omissions];
  return element('section.card.cause', note(diagnosis.message),
                 remarks.length > 0 && element('ul', remarks.map(text => element('li', text))));
}

const missingSymbolNotes = (thread, modules) => modules
  .filter(({path, missing_symbols}) =>
    missing_symbols && thread.frames.some(frame => frame.module === path && !frame.function))
  .map(module => note(element('span.warning', module.missing_symbols)));

function threadCards({threads, modules}) {
  const crashed = threads.find(thread => thread.crashed);
  const others = threads.filter(thread => thread !== crashed);
  return [
    crashed && card(threadName(crashed), stack(crashed), missingSymbolNotes(crashed, modules)),
    others.length > 0 && card(counted(others.length, 'other thread'), others.map(thread =>
      disclosure([threadName(thread), ' ',
                  thread.frames[0] && element('code.muted', frameName(thread.frames[0]))],
                 () => stack(thread))))];
}

function breadcrumbCard({breadcrumbs, time}) {
  const before = crumb => ((Date.parse(time) - Date.parse(crumb.time)) / 1000).toFixed(3);
  return breadcrumbs.length > 0 && card('Breadcrumbs', table([
    {kind: 'number.muted', cell: crumb =>
      element('time', {title: crumb.time}, crumb.time && time && `${before(crumb)} s before`)},
    {cell: crumb => crumb.category && element('span.tag', crumb.category)},
    {kind: 'wide', cell: crumb => crumb.message},
  ], breadcrumbs));
}

const moduleCard = modules => modules.length > 0 && card(null, disclosure(
  [counted(modules.length, 'module'), modules.some(module => module.missing_symbols) &&
    element('span.warning', ', some without symbols')],
  () => table([
    {title: 'Path', kind: 'wide', cell: module =>
      [module.path, module.missing_symbols && element('div.warning', module.missing_symbols)]},
    {title: 'Build id', cell: module => element('code', module.build_id)},
  ], modules)));

const detailCard = ({signal, exception, system, ...report}) => card('Details', facts([
  ['Signal', signal?.name ?? signal?.number],
  ['Code', signal?.code_name],
  ['Address', signal?.address && element('code', signal.address)],
  ['Reason', report.reason],
  ['Message', report.abort_message],
  ['Exception', exception && [exception.type, exception.what && `: ${exception.what}`]],
  ['Time', report.time && utc(Date.parse(report.time) / 1000)],
  ['Process', report.pid],
  ['Command', report.command_line?.join(' ') || null],
  ['CPU', report.cpu],
  ['System', system.distribution],
  ['Kernel', system.kernel],
]));

const pairCard = (title, pairs) =>
  Object.keys(pairs ?? {}).length > 0 && card(title, facts(Object.entries(pairs)));

const attachmentCard = (id, attachments) => attachments.length > 0 && card('Attachments', table([
  {kind: 'wide', cell: ({name}, index) =>
    link(downloadLink(id, `attachments/${index}`, name || undefined), name || 'unnamed')},
  {kind: 'number.muted', cell: file => size(file.size)},
], attachments));

const analysisCards = (id, report) => [
  causeCard(report),
  element('div.with-sidebar',
    element('div', threadCards(report), breadcrumbCard(report), moduleCard(report.modules)),
    element('div', detailCard(report), pairCard('Annotations', report.annotations),
            attachmentCard(id, report.attachments), pairCard('Environment', report.environment)))];

export async function reportView({id}) {
  const [row, report] = await Promise.all([
    fetchJson(`reports/${id}`), fetchJson(`reports/${id}/report.json`).catch(error => ({error}))]);
  const title = report.title ?? row.title;
  return {
    title,
    content: [
      element('nav.trail', link(pageLink(''), 'Crash groups'), '›',
              link(pageLink(`group/${row.signature}`), row.title)),
      element('div.heading',
        element('div', element('h1', title),
          element('p.muted', row.product, ' · ', versionName(row.version), ' · ', age(row.time),
                  ' · ', element('code', row.id))),
        element('div.controls', DOWNLOADS.slice(0, report.error && 1).map(([label, suffix]) =>
          element('a.button', {href: downloadLink(id, `report.${suffix}`)}, label)))),
      report.error ? card('This report could not be symbolized', note(report.error.message))
                   : analysisCards(id, report)],
  };
}
