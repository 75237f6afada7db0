// Where things are. The token stays in the page's query and the view in its fragment, so there is
// no cookie, which a browser would also send to every other port of this host.

const token = new URLSearchParams(location.search).get('token') ?? '';

function query(parameters) {
  const text = new URLSearchParams(
    Object.entries(parameters).filter(([, value]) => value !== undefined)).toString();
  return text && `?${text}`;
}

// The view that the fragment names, as in #/group/0123abcd?version=2.
export function currentRoute() {
  const [path, search] = location.hash.replace(/^#\/?/, '').split('?');
  const [view, id] = path.split('/');
  return {path, view, id, filter: Object.fromEntries(new URLSearchParams(search))};
}

export const pageLink = (path, filter = {}) => `#/${path}${query(filter)}`;

// The current view with some of its filter changed, from its first page.
export function changedLink(changes) {
  const {path, filter} = currentRoute();
  return pageLink(path, {...filter, offset: undefined, ...changes});
}

export const downloadLink = (id, file, name) => `api/reports/${id}/${file}${query({token, name})}`;

export async function fetchJson(path, parameters = {}) {
  const response = await fetch(`api/${path}${query(parameters)}`,
                               {headers: {Authorization: `Bearer ${token}`}});
  if (!response.ok)
    throw new Error(await response.text());
  return response.json();
}
