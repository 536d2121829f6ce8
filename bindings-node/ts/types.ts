/** A model's call to a tool. */
export interface ToolCall {
  /** The provider's id for it. It may repeat, or be empty. */
  readonly id: string;
  readonly name: string;
  /** A parsed value, or the provider's raw JSON text. */
  readonly args: unknown;
  /** Overrides the tool's `polling`. */
  readonly polling?: boolean | undefined;
  /** Overrides the tool's `dedupe`. */
  readonly dedupe?: boolean | undefined;
  /** The reply hit its cap inside this call, so it is refused. */
  readonly cutOff?: boolean | undefined;
}

export interface ContentPart {
  readonly type: string;
  readonly [field: string]: unknown;
}

export type Json = null | boolean | number | string | object;

/** What a tool returned, or what the model gets. Other fields pass through. */
export interface ToolResult {
  /** Text, content parts, or any other value, which is measured as its JSON text. */
  readonly output: string | readonly ContentPart[] | Json;
  readonly isError?: boolean | undefined;
  readonly stopTurn?: boolean | undefined;
  readonly truncated?: boolean | undefined;
  /** Stands in for the output when repeats are judged. See `Finalized.digest`. */
  readonly digest?: string | undefined;
}

export type LoopPattern =
  | 'same_call'
  | 'cycle'
  | 'bad_arguments'
  | 'same_reply'
  | 'consecutive'
  | 'same_error'
  | 'changing_answers'
  | 'stalled'
  | 'waiting'
  | 'max_steps';

export interface Reminder {
  level: 1 | 2 | 3;
  count: number;
  pattern: LoopPattern;
  text: string;
}

/** Why the guard ended a run. */
export interface Stop {
  pattern: LoopPattern;
  count: number;
}

export interface Saved {
  path: string;
  chars: number;
  bytes: number;
  lines: number;
}

export interface Finalized {
  /** What the model gets: the very object that was given, if nothing had to change. */
  result: ToolResult;
  stopTurn: boolean;
  reminder?: Reminder;
  saved?: Saved;
  saveError?: string;
  /** Of the tool's own output, when that was replaced by a preview. */
  digest?: string;
}

export interface StepResult {
  /** One for each call, in call order. */
  results: Finalized[];
  stopTurn: boolean;
}

export type Decision = { action: 'run' } | { action: 'reuse'; originalId: string } | { action: 'refuse' };

/** Unless it happened to one call, `toolName` and `toolCallId` are empty. */
export type TurnGuardEvent = {
  toolName: string;
  toolCallId: string;
  /** On the wire, the model that the request names. */
  model?: string;
  /** On the wire, an id that is the same for every request of one conversation. */
  conversationId?: string;
} & (
  | { type: 'repeat'; pattern: LoopPattern; count: number; level: 0 | 1 | 2 | 3; stopTurn: boolean }
  | { type: 'reuse'; originalId: string }
  | { type: 'refusal' }
  | { type: 'unkeyable_args' }
  | ({ type: 'save' } & Saved)
  | { type: 'save_failed' | 'load_failed'; error: string }
  | { type: 'shortened'; charsBefore: number; charsAfter: number }
  | { type: 'mended'; fault: 'missing_result' | 'missing_call' | 'invalid_arguments' }
  | { type: 'bad_reply' | 'retry' | 'passed_through'; reason: string }
  | { type: 'prompt_dropped'; tokensBefore: number; tokensAfter: number }
  | { type: 'stop'; pattern: LoopPattern; count: number }
  | { type: 'cleared'; tokens: number; tokensBefore: number; tokensAfter: number }
  | { type: 'cap_retry'; oldCap?: number; newCap?: number }
  | { type: 'cut_off' | 'runaway_text'; part: 'text' | 'thinking' | 'call' }
);

type Optional<T> = { readonly [Key in keyof T]?: T[Key] | undefined };

/** The name and parameters of a tool that pages through a file. */
export type ReadTool = Optional<{
  name: string;
  pathArg: string;
  offsetArg: string;
  limitArg: string;
  charOffsetArg: string | null;
  patternArg: string | null;
}>;

/** Exceptions for one tool. */
export type ToolPolicy = Optional<{
  /** `false` runs every duplicate in a step. */
  dedupe: boolean;
  /** It changes nothing, so a result may be reused across a call to it. */
  readOnly: boolean;
  /** It is meant to be called until its answer changes. */
  polling: boolean;
  /** Top-level arguments that do not make a call different. */
  ignoreArgs: readonly string[];
  /** Takes the place of `maxChars` for this tool. */
  maxChars: number;
  /** Its results are instructions, such as a skill. They are shown whole, and never cleared. */
  keep: boolean;
}>;

/** Saves `text` somewhere, and returns the path by which the model can read it. */
export type Store = (name: string, text: string) => string | PromiseLike<string>;

/** Fetches the text that `store` was given under `name`, or nothing if it is not there. */
export type Load = (name: string) => Loaded | PromiseLike<Loaded>;
type Loaded = string | Uint8Array | null | undefined;

/** The defaults are listed in docs/reference.md. */
export type FinalizeOptions = Optional<{
  /** Where oversized output is saved. */
  outputDir: string;
  /** Longer text is saved and previewed. A character is a UTF-16 code unit. */
  maxChars: number;
  previewHeadChars: number;
  previewTailChars: number;
  /** Room in a preview for what matters in the part left out. 0 gives head and tail alone. */
  previewFocusChars: number;
  /** Results that fit also lose colour codes, redraws and bytes that are not text. */
  cleanOutput: boolean;
  /** The context window, which size limits that are not given shrink to suit. */
  maxContextTokens: number;
  thresholds: Optional<{ remind: readonly number[]; stop: number }>;
  /** Three replacement texts. `{count}` and `{tool}` are filled in. */
  reminders: readonly string[];
  reminderPlacement: 'prepend' | 'append' | 'separate';
  /** The paging tool that a preview names. */
  readTool: ReadTool;
  /** The quota on turnguard's own files in `outputDir`. */
  maxSavedBytes: number;
  store: Store;
  /** Lets `read_saved_output` page and search what the store holds. */
  load: Load;
  onEvent: (event: TurnGuardEvent) => unknown;
}>;

export type TurnGuardOptions = FinalizeOptions &
  Optional<{
    /** The budget for one step's results together. */
    maxStepChars: number;
    tools: Readonly<Record<string, ToolPolicy>>;
    /** `runStep` runs a step's calls at once. */
    concurrent: boolean;
    /** From this count on, a repeat is not run. */
    refuseRepeats: number;
    /** What counts as a repeat: a step without news, or the same call as the one before. */
    policy: 'progress' | 'consecutive';
    /** Events only: nothing is changed, saved, shared, refused or sent again. */
    observe: boolean;
    /** Which loops end a streamed reply, where turnguard sees the stream. */
    runaway: 'text' | 'all' | 'none';
    /** After so many steps in a turn, the next is the last step. */
    maxSteps: number;
  }>;
