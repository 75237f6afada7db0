// Function names and titles, made fit to read.

import {element} from './elements.js';

const LONGEST_NAME = 120;
const OPERATOR_OR_CHARACTER = /operator\s*(?:<=>|<<=?|>>=?|[<>]=?|->)|->|[^]/g;

// Replaces the template arguments that lie more than `depth` levels deep with an ellipsis.
function foldTemplates(text, depth) {
  let level = 0, result = '';
  for (const [piece] of text.matchAll(OPERATOR_OR_CHARACTER)) {
    if (piece === '>' && level > 0)
      level--;
    if (level <= depth)
      result += piece;
    if (piece === '<' && level++ === depth)
      result += '…';
  }
  return result;
}

export function shorten(text, limit = LONGEST_NAME) {
  for (let depth = 2; depth >= 0 && text.length > limit; depth--)
    text = foldTemplates(text, depth);
  return text.length > limit ? `${text.slice(0, limit)}…` : text;
}

// A line may break after "::" and the like. A word is broken only if it is long, and then at a "_".
const LONGEST_WORD = 24;
const pieces = text => text.split(/(?<=::|\w[(<+/])/)
  .flatMap(piece => piece.split(/\W/).some(word => word.length > LONGEST_WORD) ?
    piece.split(/(?<=[^_]_)/) : piece);

export function name(text, limit) {
  const short = shorten(text, limit);
  return element('span', {title: short === text ? undefined : text},
    pieces(short).map((piece, index) => [index > 0 && element('wbr'), piece]));
}
