import assert from 'node:assert/strict';
import * as turnguard from 'turnguard';
import { only } from '../support.mjs';

export async function prepareRequest(input) {
  const { body, format, options } = only(input, 'body', 'format', 'options');
  const given = JSON.stringify(body);
  const prepared = await turnguard.prepareRequest(body, { ...options, format });
  assert.equal(JSON.stringify(body), given, 'its input was changed');
  return prepared;
}
