// No entry point exports `Caps`, so its cases run on the addon.

import fs from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { only } from '../support.mjs';

const folder = new URL('../../../bindings-node/native/', import.meta.url);
const addon = fs.readdirSync(folder).find((file) => file.includes(`${process.platform}-${process.arch}`));
const native = createRequire(import.meta.url)(fileURLToPath(new URL(addon, folder)));

export function caps(input) {
  const { options = {}, cap, calls } = only(input, 'options', 'cap', 'calls');
  const all = new native.Caps(JSON.stringify(cap), native.newSettings(JSON.stringify(options), false));
  return calls.map((script) => play(all, only(script, 'request', 'errors')));
}

function play(all, { request, errors = [] }) {
  const call = all.begin(JSON.stringify(request));
  const [sent, events] = [[], []];
  for (let again = true; ; ) {
    const [change, , news] = JSON.parse(call.state());
    events.push(...news);
    if (again !== true) return { sent, outcome: again ? 'overflow' : 'rethrown', events };
    if (sent.push(change ?? 'untouched') > errors.length) return { sent, outcome: 'answered', events };
    again = JSON.parse(call.retry(JSON.stringify(errors[sent.length - 1])));
  }
}
