// The way to core: the addon's functions, its constants, and the JSON that the functions return.

import type { ReadTool, Reminder, Saved, TurnGuardEvent } from '../types.js';

export { native } from './addon.js';
export type * from './generated/addon.js';
export { constants } from './generated/constants.js';

export type Cut = { readonly handle: 'Cut' };

export interface Plan {
  refusal?: string;
  cut?: Cut;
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

export interface TextPart {
  index: number;
  inResource: boolean;
}

export interface Layout {
  texts: TextPart[];
  textType: string;
}

export interface SavedOutputTool {
  readonly name: string;
  readonly description: string;
  /** The JSON Schema of its arguments. */
  readonly parameters: { type: 'object'; [keyword: string]: unknown };
  /** The value of the `readTool` option that makes previews name it. */
  readonly readTool: ReadTool;
}

/** What `check` returns when it is not the index of a call to reuse. */
export const RUN = -1;
export const REFUSE = -2;
/** Run it, and don't ask for a plan if its result is short and its step still open. */
export const RUN_UNPLANNED = -3;

/** The moves of `moveOn` and `check`. */
export const END_STEP = 1;
export const BEGIN_STEP = 2;

/** The flags of `judge`. */
export const RAN = 1;
export const IS_ERROR = 2;
export const IS_NOT_ERROR = 4;
export const STOP_TURN = 8;
export const TEXT_IS_DIGEST = 16;
export const CARRIES_DIGEST = 32;
export const PLAN = 64;
