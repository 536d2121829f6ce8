// The AI SDK's types, as far as turnguard looks into them. They hold for versions 6 and 7 alike,
// which importing either one's would not.

import type { ContentPart } from '../types.js';

/** Under each provider's name, and under ours. */
export type ProviderData = Readonly<Record<string, Readonly<Record<string, unknown>> | undefined>>;

export type ToolOutput =
  | { readonly type: 'text' | 'error-text'; readonly value: string }
  | { readonly type: 'json' | 'error-json'; readonly value: unknown }
  | { readonly type: 'content'; readonly value: readonly ContentPart[] }
  | { readonly type: 'execution-denied'; readonly value?: undefined };

/** A piece of a message, or of a reply that is whole or streamed. Its `type` says which fields it has. */
export interface Piece {
  readonly type: string;
  /** Of a `custom` piece. */
  readonly kind?: string;
  readonly text?: string;
  readonly id?: string;
  readonly delta?: string;
  readonly toolCallId?: string;
  readonly toolName?: string;
  /** Parsed in a message, and JSON text in a reply. */
  readonly input?: unknown;
  readonly output?: ToolOutput;
  readonly providerExecuted?: boolean;
  readonly providerOptions?: ProviderData | undefined;
  readonly providerMetadata?: ProviderData | undefined;
  readonly data?: unknown;
  readonly error?: unknown;
}

export interface Message {
  readonly role: 'system' | 'user' | 'assistant' | 'tool';
  readonly content: string | readonly Piece[];
}

export interface Execution {
  readonly toolCallId: string;
  readonly messages?: readonly Message[];
}

export interface Tool {
  readonly type?: string;
  readonly execute?: (input: unknown, execution: Execution) => unknown;
}

export interface ToolChoice {
  readonly type: 'auto' | 'none' | 'required' | 'tool';
}

export interface OfferedTool {
  readonly name: string;
  /** Of a tool that a provider defines, such as `openai.shell`. */
  readonly id?: string;
  readonly inputSchema?: unknown;
}

export interface ModelRequest {
  readonly prompt: readonly Message[];
  readonly tools?: readonly OfferedTool[] | undefined;
  readonly toolChoice?: ToolChoice | undefined;
  readonly responseFormat?: unknown;
  readonly maxOutputTokens?: number | undefined;
  readonly providerOptions?: ProviderData | undefined;
}

/** A bare value is how a model written for version 5 gives it. */
type Tokens = number | { readonly total?: number | undefined };

/** How a reply ended. */
export interface Ending {
  readonly finishReason: string | { readonly unified: string; readonly raw?: string | undefined };
  readonly usage?: { readonly inputTokens?: Tokens; readonly outputTokens?: Tokens };
  readonly providerMetadata?: ProviderData | undefined;
}

export interface Model {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  readonly supportedUrls: unknown;
  doGenerate(request: ModelRequest): PromiseLike<Ending & { readonly content: readonly Piece[] }>;
  doStream(request: ModelRequest): PromiseLike<{ readonly stream: ReadableStream<Piece> }>;
}

/** What `prepareStep` gets. */
export interface StepInput {
  /** The same array throughout a run. */
  readonly steps: readonly unknown[];
  readonly model: Model;
  readonly messages: readonly Message[];
  /** These three are new in version 7. */
  readonly initialMessages?: readonly Message[];
  readonly responseMessages?: readonly Message[];
  readonly experimental_steeringMessages?: readonly Message[];
}

/** What it returns. */
export interface StepSettings {
  model?: Model | string;
  messages?: readonly Message[];
  activeTools?: readonly string[];
  toolChoice?: ToolChoice | ToolChoice['type'];
}

export type PrepareStep = (
  input: StepInput,
) => StepSettings | undefined | PromiseLike<StepSettings | undefined>;

export interface Settings {
  readonly tools?: Readonly<Record<string, Tool>> | undefined;
  readonly toolChoice?: StepSettings['toolChoice'] | undefined;
  readonly activeTools?: readonly string[] | undefined;
  readonly experimental_activeTools?: readonly string[] | undefined;
  readonly experimental_toolCallers?: object | undefined;
  readonly stopWhen?: ((run: Pick<StepInput, 'steps'>) => boolean) | undefined;
  readonly prepareStep?: PrepareStep | undefined;
  readonly experimental_prepareStep?: PrepareStep | undefined;
  readonly prepareCall?: ((call: Settings) => Settings | undefined | PromiseLike<Settings>) | undefined;
}
