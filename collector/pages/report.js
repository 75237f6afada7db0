// The page of one report.

import {
  age, button, card, count, counted, disclosure, element, facts, link, note, size, table, utc,
  versionName,
} from './elements.js';
import {listLink, pageLink} from './links.js';
import {name, shorten} from './names.js';
import {download, fetchJson} from './server.js';
import {frameName, stack} from './stack.js';

const DOWNLOADS = [['Minidump', 'dmp'], ['Zip', 'zip'], ['JSON', 'json'], ['Text', 'txt']];
const RELATED_STACKS = {allocated: 'Allocated', freed: 'Freed', thrown: 'Thrown'};
const UNPROCESSABLE = 422, LISTED_THREADS = 8, LONGEST_MESSAGE = 600;

// Gives {error} for a report that the symbolizer failed on. Any other failure is thrown.
export const fetchAnalysis = id => fetchJson(`reports/${id}/report.json`).catch(error => {
  if (error.status !== UNPROCESSABLE)
    throw error;
  return {error};
});

export const failureCard = error => card('failure', 'This report could not be symbolized',
  note(error.message), note('The collector tries it again when it is restarted.'));

export function causeCard({diagnosis, damage, omissions}) {
  const remarks = [...diagnosis.evidence, ...damage, ...omissions];
  return card('cause', null, note(name(diagnosis.message, LONGEST_MESSAGE)), remarks.length > 0 &&
    element('ul', remarks.map(text => element('li', name(text, LONGEST_MESSAGE)))));
}

const threadLabel = thread => thread.name ? `${thread.tid} “${thread.name}”` : `${thread.tid}`;

const missingSymbolNotes = (thread, modules) => modules
  .filter(({path, missing_symbols}) =>
    missing_symbols && thread.frames.some(frame => frame.module === path && !frame.function))
  .map(module => note(element('span.warning', `${module.missing_symbols}.`), ' ',
                      link(pageLink('symbols'), 'Missing symbols')));

// The crashed thread, and the stacks that explain its crash, from the latest event back.
export function crashCards({threads, modules, related_stacks: related = []}, prefix = '') {
  const crashed = threads.find(thread => thread.crashed);
  return [
    crashed && card('crashed', `${prefix}Thread ${threadLabel(crashed)}`, stack(crashed),
                    missingSymbolNotes(crashed, modules)),
    [...related].reverse().map(other =>
      card('related', `${RELATED_STACKS[other.role]} by thread ${other.tid}`, stack(other)))];
}

// Threads with the same stack are shown once. The odd ones out matter most, so they come first.
function foldThreads(threads) {
  const alike = new Map();
  for (const thread of threads) {
    const key = [thread.stop_reason, thread.omitted_frames?.count, thread.waits_for?.mutex,
                 thread.frames.map(({pc, trust}) => pc + trust)].join();
    alike.set(key, alike.get(key) ?? []).get(key).push(thread);
  }
  return [...alike.values()].sort((a, b) => a.length - b.length);
}

function alikeThreads(threads) {
  const [first] = threads, more = threads.length - LISTED_THREADS;
  const top = first.frames.find(frame => frame.function) ?? first.frames[0];
  return disclosure(
    [threads.length === 1 ? `Thread ${threadLabel(first)}` :
                            `${count(threads.length)} threads with the same stack`,
     ' ', top && element('code.muted', frameName(top))],
    () => [threads.length > 1 && note(threads.slice(0, LISTED_THREADS).map(threadLabel).join(', '),
                                      more > 0 && ` and ${count(more)} more`),
           first.waits_for && note(`Waits for the mutex at ${first.waits_for.mutex}`,
             first.waits_for.holder_tid > 0 && `, which thread ${first.waits_for.holder_tid} holds`),
           stack(first)]);
}

function otherThreadsCard({threads}) {
  const others = threads.filter(thread => !thread.crashed);
  return others.length > 0 &&
    card('threads', counted(others.length, 'other thread'), foldThreads(others).map(alikeThreads));
}

function breadcrumbCard({breadcrumbs, time}) {
  const before = crumb => ((Date.parse(time) - Date.parse(crumb.time)) / 1000).toFixed(3);
  return breadcrumbs.length > 0 && card('breadcrumbs.stacked', 'Breadcrumbs', table([
    {kind: 'number.muted', cell: crumb =>
      element('time', {title: crumb.time}, crumb.time && time && `${before(crumb)} s before`)},
    {cell: crumb => crumb.category && element('span.tag', crumb.category)},
    {kind: 'wide', cell: crumb => crumb.message},
  ], breadcrumbs));
}

const moduleCard = modules => modules.length > 0 && card('modules.stacked', null, disclosure(
  [counted(modules.length, 'module'), modules.some(module => module.missing_symbols) &&
    element('span.warning', ', some without symbols')],
  () => table([
    {title: 'Path', kind: 'wide', cell: module =>
      [module.path, module.missing_symbols && element('div.warning', module.missing_symbols)]},
    {title: 'Build id', cell: module => element('code', module.build_id)},
  ], modules)));

const detailCard = ({signal, exception, system, ...report}) => card('details', 'Details', facts([
  ['Signal', signal?.name ?? signal?.number],
  ['Code', signal?.code_name],
  signal?.sender_pid === undefined ? ['Address', signal?.address && element('code', signal.address)] :
                                     ['Sent by process', signal.sender_pid],
  ['Reason', report.reason],
  ['Message', report.abort_message],
  ['Exception', exception && [name(exception.type ?? ''), exception.what && `: ${exception.what}`]],
  ['Time', report.time && utc(Date.parse(report.time) / 1000)],
  ['Process', report.pid],
  ['Command', report.command_line?.join(' ') || null],
  ['CPU', report.cpu],
  ['System', system.distribution],
  ['Kernel', system.kernel],
]));

const pairCard = (title, pairs, show = (key, value) => value) =>
  Object.keys(pairs ?? {}).length > 0 && card(title.toLowerCase(), title,
    facts(Object.entries(pairs).map(([key, value]) => [key, show(key, value)])));

const annotationLink = (key, value) => element('a',
  {href: pageLink('', {annotation: `${key}=${value}`}), title: 'All reports with this value'}, value);

const attachmentCard = (attachments, save) =>
  attachments.length > 0 && card('attachments', 'Attachments', table([
    {kind: 'wide', cell: (file, index) => element('button.plain',
      {click: () => save(`attachments/${index}`, file.name || 'attachment')}, file.name || 'unnamed')},
    {kind: 'number.muted', cell: file => size(file.size)},
  ], attachments));

const analysisCards = (report, save) => [
  causeCard(report),
  element('div.with-sidebar',
    element('div', crashCards(report), otherThreadsCard(report), breadcrumbCard(report),
            moduleCard(report.modules)),
    element('div', detailCard(report), pairCard('Annotations', report.annotations, annotationLink),
            attachmentCard(report.attachments, save), pairCard('Environment', report.environment)))];

export async function reportView({id}, act) {
  const [row, report] = await Promise.all([fetchJson(`reports/${id}`), fetchAnalysis(id)]);
  const title = report.title ?? row.title;
  const save = (file, saved) => act(() => download(`reports/${id}/${file}`, saved));
  return {
    title,
    content: [
      element('nav.trail', link(listLink(), 'Crash groups'), '›',
              link(pageLink(`group/${row.signature}`), shorten(row.title))),
      element('div.heading',
        element('div', element('h1', name(title)),
          element('p.muted', row.product, ' · ', versionName(row.version), ' · ', age(row.time),
                  ' · ', element('code', row.id))),
        element('div.controls', DOWNLOADS.slice(0, report.error && 1).map(([label, suffix]) =>
          button(label, () => save(`report.${suffix}`, `${row.id}.${suffix}`))))),
      report.error ? failureCard(report.error) : analysisCards(report, save)],
  };
}
