// The host's outputs: a string, or a list that is content parts whatever it holds.

import type { NativeResult } from '../native/index.js';
import { type Patch, patched } from '../results/patch.js';
import { forCore } from '../results/returned.js';
import type { HostResult } from './shapes.js';

type Output = HostResult['output'];

/** The text as the host measures it. */
export function hostText(output: Output): string {
  if (!Array.isArray(output)) return typeof output === 'string' ? output : '';
  return output.map((part) => (part?.type === 'text' ? part.text : '')).join('');
}

export function hostResultForCore(result: HostResult): NativeResult {
  return forCore({ ...result, output: wrapped(result.output) });
}

export function patchedOutput(output: Output, patches: readonly Patch[]): Output {
  const shown = patches.reduce<unknown>((it, patch) => patched(it, patch), wrapped(output)) as
    | string
    | { content: Output };
  return typeof shown === 'string' ? shown : shown.content;
}

/** A bare list could be rows of data. In this wrapper, core knows it for parts. */
function wrapped(output: Output): string | object {
  return Array.isArray(output) ? { type: 'tool_result', content: output } : output;
}
