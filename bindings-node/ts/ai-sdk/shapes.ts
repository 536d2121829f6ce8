// The AI SDK's types, as far as turnguard looks into them. They hold for versions 6 and 7 alike,
// which importing either one's would not.

import type { ContentPart } from '../types.js';

export type ToolOutput =
  | { readonly type: 'text' | 'error-text'; readonly value: string }
  | { readonly type: 'json' | 'error-json'; readonly value: unknown }
  | { readonly type: 'content'; readonly value: readonly ContentPart[] }
  | { readonly type: 'execution-denied'; readonly reason?: string };

export interface CallPart {
  readonly type: 'tool-call';
  readonly toolCallId: string;
  readonly toolName: string;
  readonly input: unknown;
}

export interface ResultPart {
  readonly type: 'tool-result';
  readonly toolCallId: string;
  readonly toolName: string;
  readonly output: ToolOutput;
}

export interface Message {
  readonly role: 'system' | 'user' | 'assistant' | 'tool';
  readonly content: string | readonly (CallPart | ResultPart | { readonly type: 'text' })[];
}

export interface Execution {
  readonly toolCallId: string;
  readonly messages?: readonly Message[];
}

export interface Tool {
  readonly type?: string;
  readonly execute?: (input: unknown, execution: Execution) => unknown;
}

/** A piece of a model's reply, whole or streamed. */
export interface ReplyPart {
  readonly type: string;
  readonly [field: string]: unknown;
}

export interface ModelRequest {
  readonly prompt: unknown;
  readonly tools?: unknown;
  readonly responseFormat?: { readonly type: string } | undefined;
  readonly maxOutputTokens?: number | undefined;
}

export interface Model {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
  readonly supportedUrls: unknown;
  doGenerate(request: ModelRequest): PromiseLike<{ content: ReplyPart[]; finishReason: unknown }>;
  doStream(request: ModelRequest): PromiseLike<{ stream: ReadableStream<ReplyPart> }>;
}

/** What `prepareStep` gets. */
export interface StepInput {
  /** The same array throughout a run. */
  readonly steps: readonly { readonly usage: { readonly inputTokens?: number | undefined } }[];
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
  toolChoice?: unknown;
}

export type PrepareStep = (
  input: StepInput,
) => StepSettings | undefined | PromiseLike<StepSettings | undefined>;

export interface Settings {
  readonly tools?: Readonly<Record<string, Tool>> | undefined;
  readonly toolChoice?: unknown;
  readonly activeTools?: readonly string[] | undefined;
  readonly experimental_activeTools?: readonly string[] | undefined;
  readonly experimental_toolCallers?: object | undefined;
  readonly prepareStep?: PrepareStep | undefined;
  readonly experimental_prepareStep?: PrepareStep | undefined;
  readonly prepareCall?: ((call: Settings) => Settings | undefined | PromiseLike<Settings>) | undefined;
}

/** `model` with other ways to call it. */
export function withCalls(model: Model, calls: Pick<Model, 'doGenerate' | 'doStream'>): Model {
  const { specificationVersion, provider, modelId, supportedUrls } = model;
  return { specificationVersion, provider, modelId, supportedUrls, ...calls };
}
