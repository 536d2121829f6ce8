// What core is told of a conversation, and what it answers. Its `conversation/` and `call/` describe each field.

import type { Stop, TurnGuardEvent } from '../types.js';

export type Part =
  | { readonly kind: 'pin' | 'citations' }
  | { readonly kind: 'user' | 'text' | 'other' | 'compaction'; readonly content: unknown }
  | { readonly kind: 'thinking'; readonly content: unknown; readonly isRequired: boolean }
  | { readonly kind: 'call' | 'result'; readonly id: string; readonly [field: string]: unknown };

export type Change =
  | { readonly action: 'keep' | 'remove' }
  | { readonly action: 'replace'; readonly output: unknown; readonly clearsError?: boolean }
  | { readonly action: 'set_arguments'; readonly args: object }
  | { readonly action: 'append_text'; readonly text: string };

export interface Edit {
  readonly message: number;
  /** One for each part. */
  readonly changes: readonly Change[];
  readonly isGone: boolean;
  readonly addedResults: readonly { readonly id: string; readonly name: string; readonly text: string }[];
  /** User messages that follow it. */
  readonly notes: readonly string[];
}

export interface CapChange {
  /** Absent: take the cap off. */
  readonly capTokens?: number;
  /** Absent: leave it as it is. 0 turns thinking off. */
  readonly thinkingBudgetTokens?: number;
}

/** What to send. */
export interface Attempt {
  readonly edits: readonly Edit[];
  /** Set if this is the last step. */
  readonly stop: Stop | null;
  readonly forbidsCalls: boolean;
  readonly cap: CapChange | null;
}

/** `event` is to be reported once the call has been shared or refused. */
export type CallDecision =
  | { readonly action: 'run' | 'drop' }
  | { readonly action: 'share'; readonly original: number; readonly event: TurnGuardEvent }
  | { readonly action: 'refuse'; readonly text: string; readonly event: TurnGuardEvent };

/** How to hand over the latest reply that came. */
export interface Ruling {
  readonly action: 'deliver';
  /** One for each call, or none if the reply could not be read. */
  readonly decisions: readonly CallDecision[];
  /** The last call is refused, since the cap cut it. */
  readonly hasCutCall?: boolean;
  /** The text is only a call's markup. */
  readonly dropsText?: boolean;
  /** Text to add, since the run must end and the model gave no answer. */
  readonly closing: string | null;
  /** Set if the reply ends a stopped turn. */
  readonly stop: Stop | null;
}

export type NextMove = Ruling | { readonly action: 'resend' };

export interface Failure {
  readonly action: 'fail';
  readonly overflow: {
    readonly message: string;
    readonly window?: number;
    readonly promptTokens?: number;
  } | null;
}
