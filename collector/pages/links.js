// The addresses of views. The fragment names the view and its filter: #/group/0123abcd?version=2.

export function query(parameters) {
  const text = new URLSearchParams(
    Object.entries(parameters).filter(([, value]) => value !== undefined)).toString();
  return text && `?${text}`;
}

export function currentRoute() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)/);
  const [view, id] = path.split('/');
  return {path, view, id, filter: Object.fromEntries(new URLSearchParams(search))};
}

export const pageLink = (path, filter = {}) => `#/${path}${query(filter)}`;

export const reportLink = id => pageLink(`report/${encodeURIComponent(id)}`);

// The current view with some of its filter changed, from its first page.
export function changedLink(changes) {
  const {path, filter} = currentRoute();
  return pageLink(path, {...filter, offset: undefined, ...changes});
}

// The list of groups as the user left it.
let lastList = pageLink('');
export const listLink = () => lastList;
export function rememberList() {
  lastList = location.hash || pageLink('');
}
