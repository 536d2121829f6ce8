// Large text crosses into Rust a slice at a time, so that the event loop keeps turning.

import { type Cut, constants, native, type Offloaded } from '../native/index.js';
import { type Config, emit } from '../options/config.js';
import type { ToolCall, TurnGuardEvent } from '../types.js';
import { jsonText } from './data.js';
import { mediaHash, type Output } from './output.js';
import { callStore } from './store.js';

const { sliceChars } = constants;
/** One each being converted, hashed and written, which leaves libuv's fourth thread to others. */
const SLICES_UNDER_WAY = 3;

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
  const underWay: Promise<string | null>[] = [];
  for (let start = 0, end = 0; end < text.length; start = end) {
    if (underWay.length === SLICES_UNDER_WAY) await underWay.shift();
    end = sliceEnd(text, start);
    underWay.push(native.pushSlice(job, text.slice(start, end), end === text.length));
  }
  const storeName = (await Promise.all(underWay)).at(-1);
  const json = native.finishOffload(job, storeName ? await callStore(config, storeName, text) : undefined);
  const [offloaded, event]: [Offloaded, TurnGuardEvent | null] = JSON.parse(json);
  if (event) emit(config, event);
  return offloaded;
}
