// Reads and rewrites the text of an output, by following the paths that core gives.

import { types } from 'node:util';
import { tapeOf } from '../guard/tape.js';
import { constants, native, type Path, type Place, type TextMap } from '../native/index.js';
import type { ToolResult } from '../types.js';
import { asText, isBytes, isOpaque } from './data.js';

export { jsonText } from './data.js';

type Value = ToolResult['output'];
type Fields = Record<string | number, unknown>;

export interface Output {
  readonly text: string;
  /** What the paths of `map` start from. With no map, it is the text or the data. */
  readonly root: unknown;
  readonly map?: TextMap;
  readonly media: readonly unknown[];
  /** The output's own flag, as MCP's results have. */
  readonly isError?: boolean | null;
}

export function measure(output: unknown, knownToBeParts = false): Output {
  if (typeof output === 'object') {
    try {
      const [map, isError]: [TextMap | null, boolean | null] = JSON.parse(
        native.mapOutput(JSON.stringify(outline(output, [])), knownToBeParts),
      );
      if (!map) return { ...measureData(output), isError };
      const root = map.isLonePart ? [output] : output;
      const text = map.texts.map(({ lead, path }) => lead + asText(follow(root, path))).join('');
      return { text, root, map, media: map.media.map((path) => follow(root, path)), isError };
    } catch {
      // Parts that cannot be read are data that cannot be serialised.
    }
  }
  return { text: asText(output), root: output, media: [] };
}

/** What cannot be seen into is never taken for the same answer. */
function measureData(root: object | null): Output {
  const text = asText(root);
  const isUnread = text === '{}' && root !== null && isOpaque(root) && !types.isMap(root);
  return { text, root, media: isUnread ? [Math.random()] : [] };
}

const [FIELDS, WORDS] = [new Set<string>(constants.outlineFields), new Set<string>(constants.outlineWords)];

/** The shape of a value, which is all that core needs, without its text or its image data. */
function outline(value: unknown, holders: readonly unknown[], name?: string): unknown {
  if (typeof value === 'string') return name && WORDS.has(name) ? value.toWellFormed() : '';
  if (value == null || typeof value === 'boolean') return value ?? null;
  if (typeof value !== 'object') return 0;
  const isRead = (name === undefined || FIELDS.has(name)) && holders.length < constants.outlineDepth;
  if (!isRead || isBytes(value) || holders.includes(value)) return {};
  const within = [...holders, value];
  if (Array.isArray(value)) return value.map((item) => outline(item, within));
  const names = ArrayBuffer.isView(value) ? [] : Object.keys(value);
  if (!names.some((key) => FIELDS.has(key))) return {};
  return Object.fromEntries(
    names.map((key) => [key.toWellFormed(), outline((value as Fields)[key], within, key)]),
  );
}

function follow(root: unknown, path: Path): unknown {
  return path.reduce((value, step) => (value as Fields)[step], root);
}

/** Edits a copy of an output. Each list or object on the way to an edit is copied once. */
class Draft {
  readonly #holder: Fields;
  readonly #copies = new Set<unknown>();

  constructor(root: unknown) {
    this.#holder = { root };
  }

  get value(): Value {
    return this.#holder.root as Value;
  }

  set(path: Path, value: unknown): void {
    const [holder, last] = this.#open(path);
    holder[last] = value;
  }

  remove(path: Path): void {
    const [holder, last] = this.#open(path);
    if (Array.isArray(holder)) holder.splice(last as number, 1);
    else delete holder[last];
  }

  write({ path, part }: Place, edit: (text: string) => string): void {
    const [holder, last] = this.#open(path);
    if (part && Array.isArray(holder)) holder.splice(last as number, 0, { ...part, text: edit('') });
    else holder[last] = edit(holder[last] as string);
  }

  #open(path: Path): [holder: Fields, last: string | number] {
    let [holder, last]: [Fields, string | number] = [this.#holder, 'root'];
    for (const step of path) {
      const next = holder[last] as object;
      if (!this.#copies.has(next)) holder[last] = Array.isArray(next) ? [...next] : { ...next };
      [holder, last] = [holder[last] as Fields, step];
      this.#copies.add(holder);
    }
    return [holder, last];
  }
}

export function hasMedia({ media }: Output): boolean {
  return media.length > 0;
}

export function mediaHash(output: Output): string | undefined {
  return hasMedia(output) ? native.hashMedia(tapeOf(output.media)) : undefined;
}

export function replaceText({ root, map }: Output, text: string): Value {
  if (!map) return text;
  const draft = new Draft(root);
  for (const path of map.dropped.toReversed()) draft.remove(path);
  draft.write(map.start, () => text);
  return draft.value;
}

/** Puts `before` and `after` around the text. `tidy` gets each string that is written. */
export function surround(
  { text, root, map }: Output,
  { before, after }: { before: string; after: string },
  tidy: (text: string) => string,
): Value {
  if (!map) return tidy(before + text + after);
  const draft = new Draft(root);
  if (after) draft.write(map.end, (own) => tidy(own + after));
  if (before) draft.write(map.start, (own) => tidy(before + own));
  return draft.value;
}

/** The output as `cleanOutput` shows it, or `undefined` if that is no different. */
export function cleaned({ root, map }: Output): Value | undefined {
  const draft = new Draft(root);
  for (const { path } of map?.texts ?? [{ path: [] }]) {
    const own = follow(root, path);
    const text = native.clean(asText(own));
    if (text !== null) draft.set(path, typeof own === 'string' || isBytes(own) ? text : parsed(text));
  }
  if (Object.is(draft.value, root)) return undefined;
  return map?.isLonePart ? (follow(draft.value, [0]) as Value) : draft.value;
}

/** Cyclic data was printed, and stays text. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
