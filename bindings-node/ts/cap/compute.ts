import { checked } from '../errors.js';
import { constants, native } from '../native/index.js';
import { optionsJson } from '../options/json.js';

export type Provider =
  'openai' | 'openai-responses' | 'anthropic' | 'google-genai' | 'kimi' | 'kimi-responses';

/** Any spelling is accepted; the usual ones are offered, and type `params` exactly. */
export type ProviderName = Provider | (string & {});

export type CapField = 'max_tokens' | 'max_completion_tokens' | 'max_output_tokens' | 'maxOutputTokens';

/** Empty, or one field with the cap. Spread it into the request (Google: into its `config`). */
export type CapParams<Name extends string = string> = Name extends 'anthropic'
  ? { max_tokens: number }
  : { [Field in CapField]?: number };

export type CapReason =
  'explicit' | 'room' | 'ceiling' | 'fallback' | 'minimum' | 'unset' | 'disabled' | 'oversized';

/** How much of the window the prompt takes: the sum of the figures that are given. */
export interface ContextUsage {
  /** The usage that the provider last reported. */
  readonly usedContextTokens?: number | undefined;
  /** The messages added since. See `estimateTokens`. */
  readonly estimatedTailTokens?: number | undefined;
  /** The system prompt and tool schemas, when the measurement lacks them. */
  readonly staticPromptTokens?: number | undefined;
}

export interface CapOptions<Name extends string = ProviderName> extends ContextUsage {
  /** In any letter case, with `-` or `_`. Use `openai` for any server that speaks its chat API. */
  readonly provider: Name;
  /** Decides OpenAI's field name and Anthropic's ceiling. */
  readonly model?: string | undefined;
  /** The context window. 0 is unknown. */
  readonly maxContextTokens?: number | undefined;
  /** The user's cap, stronger than the environment. 0 or below opts out. */
  readonly maxCompletionTokens?: number | undefined;
  /** The model's configured cap, weaker than the environment. 0 is unset. */
  readonly maxOutputSize?: number | undefined;
  /** A cap that the request already carries, which no other setting raises. 0 is unset. */
  readonly existingCapTokens?: number | undefined;
  /** Taken off the room, for what the usage figures may have missed. */
  readonly safetyMarginTokens?: number | undefined;
  /** The thinking budget that the request would carry, which must stay below the cap. */
  readonly thinkingBudgetTokens?: number | undefined;
  /** Where to look for the `KIMI_MODEL_MAX_*` variables, instead of `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>> | undefined;
}

export interface CompletionCap<Name extends string = string> {
  /** Absent when no cap is to be sent. */
  tokens?: number;
  field?: CapField;
  params: CapParams<Name>;
  reason: CapReason;
  /** The room is below the least cap that the API accepts. */
  contextFull: boolean;
  /** The budget that was given, lowered if it must be to stay below the cap. 0 is thinking off. */
  thinkingBudgetTokens?: number;
  /** Settings that were ignored or overridden. */
  warnings: string[];
}

const isObject = (value: unknown): value is object =>
  Object.prototype.toString.call(value) === '[object Object]';

/** @internal The options as JSON, with only the variables that core reads in `env`. */
export function capOptionsJson(options: CapOptions): string {
  // Inside `toJSON`, a getter that throws is reported as any other bad option is.
  const toJSON = (): unknown => {
    if (!isObject(options)) return options;
    const env = options.env ?? process.env;
    if (!isObject(env)) return options;
    return { ...options, env: Object.fromEntries(constants.envVars.map((name) => [name, env[name]])) };
  };
  return optionsJson({ toJSON });
}

/** The completion cap for one request: sent when the user set one or the API needs one, never guessed. */
export function computeCompletionCap<Name extends ProviderName>(
  options: CapOptions<Name>,
): CompletionCap<Name> {
  return JSON.parse(checked(() => native.computeCompletionCap(capOptionsJson(options))));
}
