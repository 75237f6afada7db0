// Shows the view that the URL's fragment names, and keeps it up to date.

import {card, element, link, note} from './elements.js';
import {groupView} from './group.js';
import {groupsView} from './groups.js';
import {currentRoute, listLink, pageLink} from './links.js';
import {shorten} from './names.js';
import {patch} from './patch.js';
import {reportView} from './report.js';
import {forgetToken, hasToken, setToken} from './server.js';
import {symbolsView} from './symbols.js';

const REFRESH_MILLISECONDS = 2000, UNAUTHORIZED = 401;
const main = document.querySelector('main'), problem = document.querySelector('#problem');
const scrollPositions = new Map(); // by fragment
let shown = {}, latestRoute, refreshTimer;

function signOutView() {
  forgetToken();
  return {redirect: pageLink('')};
}

const views = new Map([['group', groupView], ['report', reportView], ['symbols', symbolsView],
                       ['sign-out', async () => signOutView()]]);

// The hidden user name lets a password manager save the token.
function signInView() {
  const submit = event => {
    event.preventDefault();
    setToken(event.target.elements.token.value);
    show();
  };
  return {
    title: 'Sign in',
    content: card('sign-in', 'Sign in',
      note(hasToken() && element('span.warning', 'That token is wrong. '),
           'Enter the token, or the first URL that ', element('code', 'faultline serve'),
           ' printed. This browser then remembers it.'),
      element('form.controls', {submit},
        element('input', {hidden: '', autocomplete: 'username', value: 'faultline'}),
        element('input', {name: 'token', type: 'password', 'aria-label': 'Token',
                          autocomplete: 'current-password'}),
        element('button.primary', 'Sign in'))),
  };
}

// While the collector is away, a view that is on the screen stays there.
function failureView(error, route) {
  if (error.status === UNAUTHORIZED)
    return signInView();
  if (error.isUnreachable) {
    return {problem: `${error.message} Trying again…`, isUnsettled: true, title: 'No connection',
            keepsContent: route.path === shown.path};
  }
  return {
    title: 'Error',
    content: card('error', 'This cannot be shown', note(error.message),
                  note(link(route.view ? listLink() : pageLink(''), 'Back to the crash groups'))),
  };
}

function draw(view, route) {
  document.title = `${shorten(view.title)} · Faultline`;
  const isOtherPage = route.path !== shown.path;
  if (isOtherPage)
    main.replaceChildren();
  patch(main, element('main', [view.content]));
  if (isOtherPage)
    scrollTo(0, scrollPositions.get(location.hash) ?? 0);
  else if (route.filter.offset !== shown.filter.offset)
    main.querySelector('.pager')?.parentNode.scrollIntoView();
  shown = {...route, hash: location.hash};
}

async function show() {
  const route = latestRoute = currentRoute();
  clearTimeout(refreshTimer);
  const view = await (views.get(route.view) ?? groupsView)(route, act)
    .catch(error => failureView(error, route));
  if (route !== latestRoute)
    return;
  if (view.redirect)
    return location.replace(view.redirect);
  problem.textContent = view.problem ?? '';
  if (!view.keepsContent)
    draw(view, route);
  main.setAttribute('aria-busy', 'false');
  if (view.isUnsettled)
    refreshTimer = setTimeout(show, REFRESH_MILLISECONDS);
}

// Runs what the user asked for. After a failure the page stays as it is, with all that was typed.
async function act(action) {
  main.setAttribute('aria-busy', 'true');
  try {
    await action();
    await show();
  } catch (error) {
    problem.textContent = `That did not work: ${error.message}`;
    main.setAttribute('aria-busy', 'false');
  }
}

function navigate() {
  scrollPositions.set(shown.hash, scrollY);
  main.setAttribute('aria-busy', 'true');
  show();
}

history.scrollRestoration = 'manual';
addEventListener('hashchange', navigate);
navigate();
