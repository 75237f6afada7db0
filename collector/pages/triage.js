// The controls with which a user resolves, ignores, annotates and merges a group.

import {age, button, card, disclosure, element, link, note, table} from './elements.js';
import {pageLink} from './links.js';
import {name} from './names.js';
import {changeGroup, fetchJson} from './server.js';

const MERGE_CANDIDATES = 8;

function statusSentence(group) {
  const when = group.status_time && [' ', age(group.status_time)];
  const {resolved_in: fixed, resolved_after: newest, regressed_in: back} = group;
  const comeback = fixed ? `in ${fixed} or later` : newest ? `in a version after ${newest}` : 'again';
  switch (group.status) {
    case 'resolved':
      return ['Resolved', when, `. It counts as regressed if it crashes ${comeback}.`];
    case 'regressed':
      return ['Resolved', when, `, but it came back${back ? ` in ${back}` : ''}.`];
    case 'ignored':
      return ['Ignored', when, '. Its reports are still stored and counted.'];
    default:
      return 'Open.';
  }
}

const form = (kind, submit, ...children) => element(`form.controls.${kind}`, {
  submit: event => {
    event.preventDefault();
    submit(event.target.elements, event.target);
  },
}, children);

function statusForm(group, change) {
  const isActive = group.status === 'open' || group.status === 'regressed';
  const resolve = ({version}) => change({status: 'resolved', resolved_in: version.value});
  return form('status', resolve, isActive ? [
    element('button.primary', 'Resolve'),
    element('input', {name: 'version', 'aria-label': 'Version with the fix',
                      placeholder: 'in version…', maxlength: 200}),
    button('Ignore', () => change({status: 'ignored'})),
  ] : button('Reopen', () => change({status: 'open'})));
}

const noteForm = (group, change) => form('noting', ({text}) => change({note: text.value}),
  element('textarea', {name: 'text', 'aria-label': 'Note', rows: 2,
                       placeholder: 'A note: the ticket, who is on it, what is known'},
          document.createTextNode(group.note ?? '')),
  element('button', 'Save note'));

// The groups that the last search for a merge found, and the group for which it was made.
let candidates = {};

function mergeControls(group, act) {
  const find = ({search}) => act(async () => {
    const {groups} = await fetchJson('groups', {
      product: group.product, search: search.value, limit: MERGE_CANDIDATES + 1});
    candidates = {signature: group.signature, groups: groups
      .filter(other => other.symbolized && other.signature !== group.signature)};
  });
  const merge = other => act(async () => {
    await changeGroup(group.signature, {merged_into: other.signature});
    candidates = {};
  });
  const found = candidates.signature === group.signature && candidates.groups;
  return [
    form('merging', find,
      element('input', {name: 'search', 'aria-label': 'The other group',
                        placeholder: 'Its title or signature'}),
      element('button', 'Find')),
    found && found.length === 0 && note('No other group of this product matches.'),
    found && table([
      {kind: 'wide', cell: other => link(pageLink(`group/${other.signature}`), name(other.title))},
      {cell: other => button('Merge into it', () => merge(other))},
    ], found, other => other.signature)];
}

const mergedTable = (group, act) => group.merged.length > 0 && table([
  {kind: 'wide', cell: part => [element('span.muted', 'Includes '), name(part.title),
                                part.note && element('div.muted', part.note)]},
  {cell: part => button('Split off', () =>
    act(() => changeGroup(part.signature, {merged_into: null})))},
], group.merged, part => part.signature);

// `act` runs a change, and then updates the page or shows why it failed.
export function triageCard(group, act) {
  const change = changes => act(() => changeGroup(group.signature, changes));
  return card('triage', 'Triage',
    note(statusSentence(group)), statusForm(group, change),
    group.note ? [element('p.note.saved', group.note),
                  disclosure('Edit the note', () => noteForm(group, change))] :
                 noteForm(group, change),
    mergedTable(group, act),
    disclosure('Merge into another group', () => mergeControls(group, act)));
}
