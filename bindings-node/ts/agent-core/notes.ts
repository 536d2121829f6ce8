// What the deduplicator knows of a long result, for the budget step that comes next.
//
// The host passes nothing between the two but a rebuilt result and its call id. So a note is found
// by the id and the whole text: another agent's call with the same id does not match, and neither
// does a tool's own text that looks like a reminder.

import type { Config } from '../config.js';
import type { Plan } from '../native.js';

export interface Note {
  /** The text as it left the deduplicator, and as the tool returned it. */
  readonly text: string;
  readonly ownText: string;
  readonly args: unknown;
  readonly plan: Plan;
  readonly config: Config;
}

/** Weak, because a host that keeps its own budget step never takes them. */
const notes = new Map<string, Set<WeakRef<Note>>>();
const collected = new FinalizationRegistry<[string, WeakRef<Note>]>(([id, ref]) => forget(id, ref));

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

export function findNote(id: string, text: string): Note | undefined {
  for (const ref of notes.get(id) ?? []) {
    const note = ref.deref();
    if (note?.text !== text) continue;
    // To the back, so that equal results of two agents each find their own note in turn.
    const refs = notes.get(id);
    if (refs?.delete(ref)) refs.add(ref);
    return note;
  }
  return undefined;
}
