// Reads and rewrites the text of an output: a string, content parts, or data.

import { inspect } from 'node:util';
import { hashMedia } from '../guard/tape.js';
import { type Layout, native, type TextPart } from '../native/index.js';

type Part = Record<string, unknown>;

export interface Output {
  readonly text: string;
  readonly parts?: readonly Part[];
  readonly layout?: Layout;
}

export function measure(output: unknown, knownToBeParts = false): Output {
  if (typeof output === 'string') return { text: output };
  try {
    if (Array.isArray(output)) {
      const layout: Layout | null = JSON.parse(native.layoutOf(outline(output), knownToBeParts));
      if (layout)
        return { text: layout.texts.map((at) => textAt(output, at)).join(''), parts: output, layout };
    }
  } catch {
    // Parts that cannot be read are data that cannot be serialised.
  }
  return { text: jsonText(output) };
}

export function jsonText(value: unknown): string {
  try {
    return JSON.stringify(value) ?? '';
  } catch {
    // It is cyclic, or holds a BigInt or a getter that throws. `inspect` runs none of its code.
    return inspect(value, { depth: 8, maxArrayLength: null, maxStringLength: null, customInspect: false });
  }
}

/** The shape of each item, which is all that core needs, without its text or its image data. */
function outline(items: readonly unknown[]): string {
  const blank = (value: unknown): '' | 0 => (typeof value === 'string' ? '' : 0);
  return JSON.stringify(
    items.map((item) => {
      const { type, resource } = (item ?? {}) as Part;
      if (typeof type !== 'string') return null;
      const fields = Object.entries(item as Part).map(([key, value]) => [key.toWellFormed(), blank(value)]);
      const inner =
        resource && typeof resource === 'object'
          ? { resource: { text: blank((resource as Part).text) } }
          : {};
      return { ...Object.fromEntries(fields), ...inner, type: type.toWellFormed() };
    }),
  );
}

function textAt(parts: readonly Part[], { index, inResource }: TextPart): string {
  const part = parts[index] as Part;
  return (inResource ? (part.resource as Part) : part).text as string;
}

function withText(parts: readonly Part[], { index, inResource }: TextPart, text: string): Part[] {
  const part = parts[index] as Part;
  const edit = inResource ? { resource: { ...(part.resource as Part), text } } : { text };
  return parts.with(index, { ...part, ...edit });
}

export function hasMedia({ parts, layout }: Output): boolean {
  return parts?.length !== layout?.texts.length;
}

export function mediaHash(output: Output): string | undefined {
  if (!hasMedia(output)) return undefined;
  const texts = new Set(output.layout?.texts.map(({ index }) => index));
  return hashMedia(output.parts?.filter((_, index) => !texts.has(index)) ?? []);
}

export function replaceText({ parts, layout }: Output, text: string): string | Part[] {
  const [first, ...others] = layout?.texts ?? [];
  if (!parts || !first) return text;
  const dropped = new Set(others.map(({ index }) => index));
  return withText(parts, first, text).filter((_, index) => !dropped.has(index));
}

/** Puts `before` or `after` around the text. `tidy` gets each string that is written. */
export function surround(
  { text, parts, layout }: Output,
  { before, after }: { before: string; after: string },
  tidy: (text: string) => string,
): string | Part[] {
  if (!parts || !layout) return tidy(before + text + after);
  const added = { type: layout.textType, text: before + after };
  const joined = after ? layout.texts.find(({ index }) => index === parts.length - 1) : layout.texts[0];
  if (joined) return withText(parts, joined, tidy(before + textAt(parts, joined) + after));
  return after ? [...parts, added] : [added, ...parts];
}
