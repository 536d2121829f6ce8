// The conversation has no public face of its own, so this calls the addon as the adapter does.

import fs from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { only } from '../support.mjs';

const folder = new URL('../../../bindings-node/native/', import.meta.url);
const addon = fs.readdirSync(folder).find((file) => file.includes(`${process.platform}-${process.arch}`));
const native = createRequire(import.meta.url)(fileURLToPath(new URL(addon, folder)));

export async function conversation(input) {
  const { options, storeFails, requests } = only(input, 'options', 'storeFails', 'requests');
  const handle = native.newConversation(native.newSetup(JSON.stringify(options), true));
  const played = [];
  for (const given of requests) played.push(await playRequest(handle, given, storeFails));
  return played;
}

async function playRequest(handle, given, storeFails) {
  const { unchanged, messages, facts, reply, error } = only(
    given,
    'unchanged',
    'messages',
    'facts',
    'reply',
    'error',
  );
  const parts = messages.map((message) => message.map((part) => JSON.stringify(part)));
  await native.catchUp(handle, unchanged, parts, JSON.stringify(facts));
  const stored = [];
  const next = async () => JSON.parse(await native.beforeRequest(handle));
  let played = await next();
  for (; Array.isArray(played); played = await next()) {
    for (const { name, text } of played) {
      native.noteStored(handle, name, !storeFails, storeFails ? 'full' : name);
      stored.push(text.slice(0, 200));
    }
  }
  if (reply) played.ruling = JSON.parse(native.afterReply(handle, JSON.stringify(reply)));
  if (error) played.cures = native.conversationCures(handle, JSON.stringify(error));
  return { ...played, stored };
}
