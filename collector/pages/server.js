// Requests to the collector, and the token that they need.
//
// The token is taken out of the address, so that links can be shared, and is kept in the browser's
// storage. A cookie would also be sent to every other port of this host.

import {query} from './links.js';

const STORAGE_KEY = `faultline token ${location.pathname}`;
const GATEWAY_STATUSES = [502, 503, 504];

// A browser may be set to refuse storage. The token then lasts until the page is closed.
function storage(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

let token = new URLSearchParams(location.search).get('token') ??
            storage(items => items.getItem(STORAGE_KEY)) ?? '';
history.replaceState(null, '', location.pathname + location.hash);

export const hasToken = () => token !== '';

// Takes the token, or the whole URL that the collector printed.
export function setToken(text) {
  token = text.trim().replace(/^.*[?&]token=|#.*$/g, '');
}

export function forgetToken() {
  token = '';
  storage(items => items.removeItem(STORAGE_KEY));
}

export class RequestError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
    this.isUnreachable = status === 0;
  }
}

async function request(path, options, read) {
  const headers = {Authorization: `Bearer ${encodeURI(token)}`};
  let response, result;
  try {
    response = await fetch(`api/${path}`, {...options, headers});
    result = await (response.ok ? read(response) : response.text());
  } catch {
    response = null;
  }
  if (!response || GATEWAY_STATUSES.includes(response.status))
    throw new RequestError(0, 'The collector cannot be reached.');
  if (!response.ok)
    throw new RequestError(response.status, result.trim());
  storage(items => items.setItem(STORAGE_KEY, token));
  return result;
}

export const fetchJson = (path, parameters = {}) =>
  request(`${path}${query(parameters)}`, {}, response => response.json());

export const changeGroup = (signature, changes) =>
  request(`groups/${signature}`, {method: 'PATCH', body: JSON.stringify(changes)},
          response => response.json());

// A plain link would need the token in it.
export async function download(path, name) {
  const href = URL.createObjectURL(await request(path, {}, response => response.blob()));
  Object.assign(document.createElement('a'), {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
