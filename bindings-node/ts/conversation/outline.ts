// What core reads a conversation as, and what it answers. They are described in its `conversation/`.

import type { Stop, TurnGuardEvent } from '../types.js';

export interface Call {
  readonly id: string;
  readonly name: string;
  /** JSON text: the provider's own, unless `isParsed`. */
  readonly args: string;
  readonly isParsed?: boolean;
  readonly cutOff?: boolean;
  readonly isAnswer?: boolean;
}

export type Part =
  | { readonly kind: 'user' | 'text' | 'thinking' | 'other'; readonly content: unknown }
  | ({ readonly kind: 'call' } & Call)
  | {
      readonly kind: 'result';
      readonly id: string;
      /** Text, or content parts. */
      readonly output: unknown;
      readonly isError?: true | undefined;
      readonly isFixed?: boolean;
    };

/** What a request holds besides its messages. */
export interface Facts {
  readonly model?: string;
  /** Gives the system prompt and the tools, if their size matters. */
  readonly preamble?: () => unknown;
  /** The provider cannot forbid calls, the user forced a choice, or a tool is how it answers. */
  readonly callsStayAllowed?: boolean;
}

export interface Reply {
  readonly text: string;
  readonly calls: readonly Call[];
  readonly hasMedia?: boolean;
  /** The framework fails the run if no call is left in it. */
  readonly needsCall?: boolean;
  readonly hitCap?: boolean;
  readonly cap?: number | undefined;
  readonly inputTokens?: number | undefined;
  readonly outputTokens?: number | undefined;
}

export type ReplyPart = 'text' | 'thinking' | 'call';

export type Change =
  { readonly action: 'keep' | 'remove' } | { readonly action: 'replace'; readonly output: unknown };

export interface Request {
  readonly edits: { message: number; changes: Change[]; isGone: boolean; notes: string[] }[];
  readonly stop: Stop | null;
  readonly forbidsCalls: boolean;
  readonly events: TurnGuardEvent[];
}

/** `event` is to be reported once the call has been shared or refused. */
export type CallDecision =
  | { readonly action: 'run' | 'drop' }
  | { readonly action: 'share'; readonly original: number; readonly event: TurnGuardEvent }
  | { readonly action: 'refuse'; readonly text: string; readonly event: TurnGuardEvent };

export interface Ruling {
  /** One for each call, or none if the reply could not be read. */
  readonly decisions: CallDecision[];
  readonly hasCutCall?: boolean;
  /** Text to add, since the run must end and the model gave no answer. */
  readonly closing: string | null;
  /** Set if the reply ends a stopped turn. */
  readonly stop: Stop | null;
  readonly events: TurnGuardEvent[];
}
