// Bar charts of reports over time.

import {count, counted, element, fill, utc} from './elements.js';

const DAY = 86400;

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

function bars({start, step, counts}, top) {
  const total = counts.reduce((sum, number) => sum + number, 0);
  return svg('svg', {viewBox: `0 0 ${counts.length} 100`, preserveAspectRatio: 'none', role: 'img',
                     'aria-label': `${counted(total, 'report')} since ${utc(start)}`},
    counts.map((number, index) => {
      const height = number && Math.max(100 * number / top, 3);
      return svg('g', {},
        svg('title', {}, `${counted(number, 'report')} from ${utc(start + index * step)}`),
        svg('rect', {class: 'slot', x: index, width: 1, height: 100}),
        svg('rect', {class: 'bar', x: index + 0.12, y: 100 - height, width: 0.76, height}));
    }));
}

// The least even, round number that is not below the highest bar.
function scaleTop(counts) {
  const highest = Math.max(2, ...counts);
  const power = 10 ** Math.floor(Math.log10(highest));
  return [1, 2, 4, 6, 8, 10].map(factor => factor * power).find(top => top >= highest);
}

function timeLabels({start, step, counts}) {
  const format = new Intl.DateTimeFormat('en', {
    timeZone: 'UTC', month: 'short', day: 'numeric',
    ...step < DAY && {hour: '2-digit', minute: '2-digit', hourCycle: 'h23'},
  });
  return [0, 0.25, 0.5, 0.75, 1].map(share =>
    element('span', format.format(1000 * (start + share * (counts.length * step - 1)))));
}

export function plot(timeline) {
  const top = scaleTop(timeline.counts);
  return element('div.plot',
    element('div.scale', [top, top / 2, 0].map(number => element('span', count(number)))),
    bars(timeline, top),
    element('div.times', timeLabels(timeline)));
}

export const sparkline = timeline =>
  element('div.sparkline', bars(timeline, Math.max(1, ...timeline.counts)));
