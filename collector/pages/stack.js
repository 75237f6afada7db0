// A thread's stack as a table.

import {counted, disclosure, element, note, table} from './elements.js';
import {name} from './names.js';

const LONGEST_CYCLE = 16;
const INNER_ROWS = 64, OUTER_ROWS = 16; // of a deep stack that does not fold
const TRUST_LABELS = {'troll-valid': 'by trolling: valid', 'troll-likely': 'by trolling: likely'};

const baseName = path => path.slice(path.lastIndexOf('/') + 1);

export const frameName = ({function: text, jit, module, offset, pc}) =>
  name(text ?? (jit ? '<jit code>' : module ? `${baseName(module)}+${offset}` : pc));

// How many frames, from `at` and before `end`, only repeat the `length` frames above them.
function repeatedFrames(frames, at, end, length) {
  const same = (a, b) => a.pc === b?.pc && a.function === b.function && a.line === b.line;
  let run = 0;
  while (at + run < end && same(frames[at + run], frames[at + run - length]))
    run++;
  return run - run % length;
}

// Each row is a {frame, depth}, or a {remark} that stands for frames that are not shown.
function rows({frames, omitted_frames: omitted}) {
  const result = [];
  for (let index = 0; index < frames.length;) {
    if (index === omitted?.before)
      result.push({remark: `${counted(omitted.count, 'frame')} not kept`});
    const depth = index >= omitted?.before ? index + omitted.count : index;
    result.push({frame: frames[index++], depth});
    const end = index <= omitted?.before ? omitted.before : frames.length;
    for (let length = 1; length <= LONGEST_CYCLE; length++) {
      const run = repeatedFrames(frames, index, end, length);
      if (run >= 3 * length) {
        result.push({remark: `The ${length === 1 ? 'frame' : `${length} frames`} above, ` +
                             `${counted(run / length, 'more time')}`});
        index += run;
        break;
      }
    }
  }
  return result;
}

const nameCell = frame => [
  element(`code${frame.culprit ? '.culprit' : frame.machinery ? '.muted' : ''}`, frameName(frame)),
  ' ',
  frame.inlined && element('span.tag.muted', 'inlined'),
  frame.near_line && element('span.tag.muted', `near line ${frame.near_line}`),
  frame.folded && !frame.inlined && element('span.tag.muted', 'or an identical function'),
  frame.unverified && element('span.tag.warning', 'unverified'),
  frame.signal_trampoline && element('span.tag.muted', 'signal handler called'),
  TRUST_LABELS[frame.trust] && element('span.tag.warning', TRUST_LABELS[frame.trust])];

const placeCell = ({file, line}) =>
  file && element('span', {title: file}, baseName(file), line > 0 && `:${line}`);

const moduleCell = ({module, offset, pc, trust}) => module &&
  element('span', {title: `${module}+${offset} at ${pc}, found by ${trust}`}, baseName(module));

const frameTable = someRows => element('div.stack', table([
  {kind: 'number.muted', cell: row => row.depth},
  {kind: 'wide', cell: ({frame, remark}) => frame ? nameCell(frame) : element('em.muted', remark)},
  {kind: 'place', cell: ({frame}) => frame && placeCell(frame)},
  {kind: 'module.muted', cell: ({frame}) => frame && moduleCell(frame)},
], someRows));

function frameTables(thread) {
  const all = rows(thread), middle = all.slice(INNER_ROWS, -OUTER_ROWS);
  if (middle.length < OUTER_ROWS)
    return frameTable(all);
  return [frameTable(all.slice(0, INNER_ROWS)),
          disclosure(counted(middle.length, 'more frame'), () => frameTable(middle)),
          frameTable(all.slice(-OUTER_ROWS))];
}

// Takes a thread, or one of a report's related stacks.
export function stack(thread) {
  const overwritten = thread.overwritten_return;
  return [
    frameTables(thread),
    overwritten && note(`Frame ${overwritten.frame} should return to ${overwritten.expected}, ` +
                        `but the stack holds ${overwritten.found}.`),
    thread.stop_reason && thread.stop_reason !== 'end-of-stack' &&
      note(element('span.warning', `The stack may go on (${thread.stop_reason}).`)),
  ];
}
