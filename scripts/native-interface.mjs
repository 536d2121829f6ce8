// The TypeScript that the build makes of the napi crate: its typings, and core's constants.

const HEADER = '// Written by scripts/build.mjs from bindings-node/src.\n';

/** `listing` is what napi writes while the crate compiles: one JSON line for each exported item. */
export function typingsSource(listing) {
  const items = listing
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const membersOf = (name) =>
    items.filter((item) => item.name === name && ['struct', 'impl'].includes(item.kind)).map((it) => it.def);
  const declarations = {
    fn: ({ def }) => `declare ${def}`,
    const: ({ def }) => def.replace(/^export /, 'declare '),
    type: ({ name, def }) => `type ${name} = ${def}`,
    interface: ({ name, def }) => `interface ${name} {\n${def}\n}`,
    struct: ({ name }) => `declare class ${name} {${membersOf(name).join('\n')}\n}`,
  };
  const declared = items.filter((item) => item.kind !== 'impl');
  const lines = declared.map((item) => {
    if (!declarations[item.kind]) throw new Error(`No typings for ${item.name}, a napi ${item.kind}`);
    return `${item.js_doc}export ${declarations[item.kind](item)}`;
  });

  // Any other Rust type that a signature names is a handle: JavaScript only passes it back.
  const handles = new Set(items.flatMap((item) => item.unresolved_refs ?? []));
  for (const { name } of declared) handles.delete(name);
  for (const name of handles) lines.push(`export type ${name} = { readonly handle: '${name}' };`);
  return [HEADER, 'export type ExternalObject<T> = { readonly external: T };', ...lines, ''].join('\n');
}

/** Merges the JSON of the addon's `constants` and `…Constants`, so that reading one loads no addon. */
export function constantsSource(addon) {
  const sources = Object.keys(addon).filter((name) => /^constants$|Constants$/.test(name));
  const members = sources.flatMap((name) => Object.entries(JSON.parse(addon[name]())));
  // Spelled out, so that a name given twice fails to compile.
  const lines = members.map(([name, value]) => `  ${name}: ${JSON.stringify(value)},`);
  return [HEADER, 'export const constants = {', ...lines, '};', ''].join('\n');
}
