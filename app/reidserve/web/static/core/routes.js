// Addresses look like `#/person?gallery=lobby&name=Zo%C3%AB`. Names are only ever parameters.

export function link(name, parameters = {}) {
  const query = new URLSearchParams(parameters).toString();
  return `#/${name}${query && `?${query}`}`;
}

export function currentRoute() {
  const [name, ...query] = location.hash.slice("#/".length).split("?");
  const parameters = Object.fromEntries(new URLSearchParams(query.join("?")));
  return { name: name || "galleries", parameters };
}

export function refresh() {
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function go(name, parameters) {
  const address = link(name, parameters);
  if (address === location.hash) refresh();
  else location.hash = address;
}
