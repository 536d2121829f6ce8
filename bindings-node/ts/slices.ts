// Large text crosses into Rust a slice at a time, so that the event loop keeps turning.

import { type Config, describe, emit } from './config.js';
import { type Cut, constants, native, type Offloaded } from './native.js';
import { jsonText, mediaHash, type Output } from './output.js';
import type { ToolCall, TurnGuardEvent } from './types.js';

const { sliceChars } = constants;

/** The end of the slice from `start`, which never splits a surrogate pair. */
function sliceEnd(text: string, start: number): number {
  const end = start + sliceChars;
  if (end >= text.length) return text.length;
  return (text.charCodeAt(end - 1) & 0xfc00) === 0xd800 ? end - 1 : end;
}

/** A promise only for text of more than one slice. */
export function digestOf(output: Output): string | Promise<string> {
  const { text } = output;
  const answer = native.newAnswer();
  const readFrom = (start: number): string | Promise<string> => {
    const end = sliceEnd(text, start);
    native.readAnswer(answer, text.slice(start, end), end === text.length);
    if (end === text.length) return native.digestAnswer(answer, mediaHash(output));
    return new Promise((resume) => setImmediate(resume)).then(() => readFrom(end));
  };
  return readFrom(0);
}

/** Saves `text`, and returns its preview. `hostDir` is the folder if the options name none. */
export async function offload(
  config: Config,
  { id, name, args }: ToolCall,
  text: string,
  cut: Cut,
  hostDir?: string,
): Promise<Offloaded> {
  const { settings, store } = config;
  const argsText = typeof args === 'string' ? args : jsonText(args);
  const job = native.newOffload(settings, name, id, argsText, JSON.stringify(cut), !!store, hostDir);
  let storeName: string | null;
  let start = 0;
  do {
    const end = sliceEnd(text, start);
    storeName = await native.pushSlice(job, text.slice(start, end), end === text.length);
    start = end;
  } while (start < text.length);

  if (store && storeName !== null) {
    try {
      const path: unknown = await store(storeName, text.toWellFormed());
      native.stored(job, true, typeof path === 'string' ? path : '');
    } catch (error) {
      native.stored(job, false, describe(error));
    }
  }
  const [offloaded, event]: [Offloaded, TurnGuardEvent | null] = JSON.parse(native.finishOffload(job));
  if (event) emit(config, event);
  return offloaded;
}
