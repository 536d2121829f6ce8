// The way to core: the addon's functions, its constants, and the JSON that the functions return.

import type { ReadTool, Reminder, Saved, TurnGuardEvent } from '../types.js';

export { native } from './addon.js';
export type * from './generated/addon.js';
export { constants } from './generated/constants.js';

export type Cut = { readonly handle: 'Cut' };

export interface Plan {
  refusal?: string;
  cut?: Cut;
  clean: boolean;
  before: string;
  after: string;
  reminder?: Reminder;
  stopTurn: boolean;
  events: TurnGuardEvent[];
}

export interface Offloaded {
  preview: string;
  saved?: Saved;
  saveError?: string;
}

export type Path = readonly (string | number)[];

export interface Place {
  path: Path;
  part: object | null;
}

/** See `core/src/finalize/text_map.rs`. */
export interface TextMap {
  isLonePart: boolean;
  texts: { lead: string; path: Path }[];
  media: Path[];
  dropped: Path[];
  start: Place;
  end: Place;
}

export interface SavedOutputTool {
  readonly name: string;
  readonly description: string;
  /** The JSON Schema of its arguments. */
  readonly parameters: { type: 'object'; [keyword: string]: unknown };
  /** The value of the `readTool` option that makes previews name it. */
  readonly readTool: ReadTool;
}
