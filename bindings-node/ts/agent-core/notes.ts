// What the deduplicator knows of a long result, for the budget step that comes next.
//
// The host passes nothing between the two but a rebuilt result and its call id. So a note is found
// by the id and the whole text: another agent's call with the same id does not match, and neither
// does a tool's own text that looks like a reminder.

import type { Config } from '../options/config.js';
import { jsonText } from '../results/data.js';
import { hostDefaults } from './defaults.js';
import type { HostResult } from './shapes.js';

export interface Note {
  readonly result: HostResult;
  /** The text as it left the deduplicator. */
  readonly text: string;
  /** The output as the tool returned it. */
  readonly own: HostResult['output'];
  readonly args: unknown;
  /** What core has left to do, unless the tool's own text fits. */
  readonly cut: string | null;
  readonly config: Config;
}

/** Weak, because a host that keeps its own budget step never takes them. */
const notes = new Map<string, Set<WeakRef<Note>>>();
const collected = new FinalizationRegistry<[string, WeakRef<Note>]>(([id, ref]) => forget(id, ref));

/** Out of the way of later searches, but still there if the same result is budgeted again. */
const taken = new WeakMap<HostResult, Note>();

function forget(id: string, ref: WeakRef<Note>): void {
  const refs = notes.get(id);
  if (refs?.delete(ref) && refs.size === 0) notes.delete(id);
}

/** Leaves a note, which lasts while the returned function, which withdraws it, is held. */
export function leaveNote(id: string, given: Note): () => void {
  const note = { ...given };
  const ref = new WeakRef(note);
  notes.set(id, (notes.get(id) ?? new Set()).add(ref));
  collected.register(note, [id, ref], note);
  return () => {
    collected.unregister(note);
    forget(id, ref);
  };
}

export function hasNotes(): boolean {
  return notes.size > 0;
}

/** The note for `result`, whose text is `text`. No other result can take it afterwards. */
export function takeNote(id: string, text: string, result: HostResult): Note | undefined {
  const refs = [...(notes.get(id) ?? [])];
  const left = refs.flatMap((ref) => ref.deref() ?? []);
  const own = left.find((note) => note.result === result && note.text === text);
  if (!own && taken.get(result)?.text === text) return taken.get(result);
  const candidates = own ? [own] : left.filter((note) => note.text === text);
  const [first] = candidates;
  if (!first) return undefined;

  // Two agents got the same text under the same id. Only what holds for both is safe to use.
  const agreeOn = (read: (note: Note) => unknown): boolean =>
    candidates.length === 1 || candidates.every((note) => read(note) === read(first));
  if (!agreeOn((note) => note.cut)) return undefined;
  const args = agreeOn((note) => jsonText(note.args)) ? first.args : undefined;
  const config = agreeOn((note) => note.config) ? first.config : hostDefaults();
  if (args !== first.args || config !== first.config) return { ...first, args, config };

  for (const ref of refs) if (ref.deref() === first) forget(id, ref);
  taken.set(result, first);
  return first;
}
