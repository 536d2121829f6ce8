// One model call: the request as core wants it sent, and sent again where that cures a refusal.

import type { CappedCall, Caps } from '../cap/caps.js';
import { ContextOverflowError } from '../cap/guard.js';
import type { Conversation } from '../conversation/conversation.js';
import type { Step } from '../conversation/step.js';
import type { Message, Model, ModelRequest, ToolChoice } from './shapes.js';
import { thinkingBudget, withBudget } from './thinking.js';

/** Converse cannot forbid calls, and its client would delete them from the history instead. */
const BEDROCK_CONVERSE = 'amazon-bedrock';

/** What lasts from one step to the next. */
export interface Run {
  readonly conversation: Conversation<Message>;
  /** The latest request was for a last step. */
  isStopped: boolean;
  /** What becomes of the calls of the latest reply. */
  step?: Step | undefined;
}

/** What `prepareStep` knows of a step, and the model's request does not. */
export interface StepFacts {
  readonly run: Run;
  readonly caps: Caps | undefined;
  /** The caller's choice, if it makes the model call a tool. */
  readonly forcedChoice: ToolChoice | undefined;
  /** The AI SDK fails the step if its reply has no call. */
  readonly needsCall: boolean;
  /** The tools that have no `execute`. */
  readonly clientTools: readonly string[];
}

export class ModelCall {
  #prepared: ModelRequest | undefined;
  #capped: CappedCall | undefined;

  constructor(
    readonly model: Model,
    readonly request: ModelRequest,
    readonly facts: StepFacts,
  ) {}

  /** The cap that reached the server, if it is known. */
  get cap(): number | undefined {
    return this.#capped?.capOnWire ?? this.request.maxOutputTokens;
  }

  async send<T>(send: (request: ModelRequest) => PromiseLike<T>): Promise<T> {
    for (;;) {
      this.#prepared ??= await this.#prepare();
      try {
        return await send(this.#withCap(this.#prepared));
      } catch (error) {
        if (!this.shouldRetry(error)) throw error;
      }
    }
  }

  /** @throws {ContextOverflowError} When only the caller's compaction can help. */
  shouldRetry(error: unknown): boolean {
    let overflow: unknown;
    try {
      if (this.#capped?.retry(error)) return true;
    } catch (thrown) {
      if (!(thrown instanceof ContextOverflowError)) throw thrown;
      overflow = thrown;
    }
    if (this.facts.run.conversation.cures(error)) {
      this.#prepared = undefined;
      return true;
    }
    if (overflow) throw overflow;
    return false;
  }

  async #prepare(): Promise<ModelRequest> {
    const { model, request } = this;
    const { run, caps, forcedChoice } = this.facts;
    const { messages, stop, forbidsCalls } = await run.conversation.prepare(request.prompt, {
      model: model.modelId,
      preamble: () => [request.tools, request.responseFormat],
      callsStayAllowed: forcedChoice !== undefined || model.provider === BEDROCK_CONVERSE,
    });
    run.isStopped = stop !== null;
    run.step = undefined;
    this.#capped = caps?.begin({
      endpoint: model.provider,
      model: model.modelId,
      capTokens: request.maxOutputTokens,
      thinkingBudgetTokens: thinkingBudget(request.providerOptions),
      addsBudget: /anthropic|claude/.test(model.provider + model.modelId),
      usage: run.conversation.usage(),
    });
    const toolChoice = forbidsCalls ? { type: 'none' as const } : forcedChoice;
    return { ...request, prompt: messages, ...(toolChoice && request.tools?.length && { toolChoice }) };
  }

  #withCap(request: ModelRequest): ModelRequest {
    if (!this.#capped?.change) return request;
    const { capTokens, thinkingBudgetTokens: budget } = this.#capped.change;
    const providerOptions = budget !== undefined && withBudget(request.providerOptions, budget);
    return { ...request, maxOutputTokens: capTokens, ...(providerOptions && { providerOptions }) };
  }
}
