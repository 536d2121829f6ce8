// The conversation has no public face of its own, so this calls the addon as the adapter does.

import fs from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { only } from '../support.mjs';

const folder = new URL('../../../bindings-node/native/', import.meta.url);
const addon = fs.readdirSync(folder).find((file) => file.includes(`${process.platform}-${process.arch}`));
const native = createRequire(import.meta.url)(fileURLToPath(new URL(addon, folder)));

async function finish(work) {
  return JSON.parse(typeof work === 'string' ? work : (await work.advance([])).json);
}

export async function conversation(input) {
  const { options, requests } = only(input, 'options', 'requests');
  const run = new native.AdapterRun(
    new native.AdapterSetup(native.newSettings(JSON.stringify(options), false)),
  );
  const played = [];
  for (const given of requests) played.push(await playRequest(run, given));
  return played;
}

async function playRequest(run, given) {
  const { unchanged, messages, info, reply, error } = only(
    given,
    'unchanged',
    'messages',
    'info',
    'reply',
    'error',
  );
  const parts = messages.map((message) => message.map((part) => JSON.stringify(part)));
  await finish(run.begin(unchanged, parts, JSON.stringify(info), JSON.stringify({ model: info.model })));
  const played = { request: await finish(run.nextRequest()) };
  if (reply) played.next = await finish(run.onReply(JSON.stringify(reply), true));
  if (error) played.next = await finish(run.onError(JSON.stringify(error), true));
  return { ...played, events: JSON.parse(run.takeEvents()) };
}
