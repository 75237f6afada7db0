// Shows the view that the URL's fragment names.

import {card, fill, link, note} from './elements.js';
import {groupView, groupsView} from './groups.js';
import {currentRoute, pageLink} from './links.js';
import {reportView} from './report.js';

const REFRESH_MILLISECONDS = 3000;
const views = new Map([['group', groupView], ['report', reportView]]);
const main = document.querySelector('main');
let shownRoute, latestRoute;

const failure = error => ({
  title: 'Error',
  content: card('This cannot be shown', note(error.message),
                note(link(pageLink(''), 'Back to the crash groups'))),
});

// While reports are being sorted the list is drawn again, but not under a control that is in use.
function refresh(route) {
  if (route !== latestRoute)
    return;
  if (document.activeElement.matches('main :is(input, select)'))
    setTimeout(refresh, REFRESH_MILLISECONDS, route);
  else
    show(route);
}

async function show(route) {
  latestRoute = route;
  const view = await (views.get(route.view) ?? groupsView)(route).catch(failure);
  if (route !== latestRoute)
    return;
  document.title = `${view.title} · Faultline`;
  main.replaceChildren();
  fill(main, {'aria-busy': 'false'}, [view.content]);
  if (route.path !== shownRoute?.path || route.filter.offset !== shownRoute.filter.offset)
    scrollTo(0, 0);
  shownRoute = route;
  if (view.isUnsettled)
    setTimeout(refresh, REFRESH_MILLISECONDS, route);
}

function navigate() {
  main.setAttribute('aria-busy', 'true');
  show(currentRoute());
}

addEventListener('hashchange', navigate);
navigate();
