// One model call. Core says what to send, whether to send again, and what becomes of the reply.

import { argsJson } from '../guard/args.js';
import type { Conversation } from './conversation.js';
import { isCall, piecesOf, readCall, unmarkMissingResults } from './messages.js';
import type { NextMove, Ruling } from './outline.js';
import { optionIn, thinkingBudget, withBudget } from './provider-options.js';
import type { Ending, Model, ModelRequest, Piece, ToolChoice } from './shapes.js';
import { Step } from './step.js';

/** What lasts from one step to the next. */
export interface Run {
  readonly conversation: Conversation;
  /** The latest request was for a last step. */
  isStopped: boolean;
  /** What becomes of the calls of the latest reply. */
  step?: Step | undefined;
}

/** What `prepareStep` knows of a step, and the model's request does not. */
export interface StepInfo {
  readonly run: Run;
  /** `prepareStep` has picked another model than the one that `cap` describes. */
  readonly isOtherModel: boolean;
  /** The caller's choice, if it makes the model call a tool. */
  readonly forcedChoice: ToolChoice | undefined;
  /** The AI SDK fails the step if its reply has no call. */
  readonly needsCall: boolean;
  /** The tools that have no `execute`. */
  readonly clientTools: readonly string[];
}

export type Reply = Ending & { readonly content: readonly Piece[] };

export class ModelCall {
  readonly conversation: Conversation;

  private constructor(
    readonly model: Model,
    readonly request: ModelRequest,
    readonly info: StepInfo,
  ) {
    this.conversation = info.run.conversation;
  }

  static async begin(model: Model, request: ModelRequest, info: StepInfo): Promise<ModelCall> {
    const { provider, modelId } = model;
    const option = (field: string): unknown => optionIn(request.providerOptions, field);
    const isResponses =
      provider.endsWith('.responses') || `${provider}/${modelId}`.startsWith('gateway/openai/');
    info.run.step = undefined;
    await info.run.conversation.begin(
      unmarkMissingResults(request.prompt),
      {
        model: modelId,
        system: request.responseFormat,
        tools: (request.tools ?? []).map(({ inputSchema, ...tool }) => ({
          ...tool,
          parameters: inputSchema,
        })),
        callsStayAllowed: info.forcedChoice !== undefined,
        serverKeepsHistory: ['previousResponseId', 'conversation', 'cachedContent'].some(option),
        serverClearsResults: !!option('contextManagement') || option('truncation') === 'auto',
      },
      {
        endpoint: provider,
        client: provider,
        model: modelId,
        capTokens: request.maxOutputTokens,
        thinkingBudgetTokens: thinkingBudget(request.providerOptions),
        addsBudget: /anthropic|claude/.test(provider + modelId),
        isOtherModel: info.isOtherModel,
        // These clients name earlier items by id, and a reply that was hung up on is never stored.
        mustFinish: isResponses && option('store') !== false,
      },
    );
    return new ModelCall(model, request, info);
  }

  /** Sends until a request is accepted. If a later try fails, the ruling on the earlier reply comes instead. */
  async send<T>(send: (request: ModelRequest) => PromiseLike<T>): Promise<{ accepted: T } | Ruling> {
    for (;;) {
      const request = await this.#nextRequest();
      try {
        return { accepted: await send(request) };
      } catch (error) {
        const move = await this.conversation.onError(error, true);
        if (move.action === 'deliver') return move;
      }
    }
  }

  onReply({ content, finishReason, usage }: Reply, canResend: boolean): Promise<NextMove> {
    const { unified, raw } =
      typeof finishReason === 'string' ? { unified: finishReason } : (finishReason ?? {});
    const calls = content.filter(isCall).map((piece) => ({
      ...readCall(piece, this.request.tools ?? []),
      args: argsJson(piece.input),
      isParsed: false,
      // Some clients hand over `{}` for arguments that never came to an end.
      cutOff: unified === 'length' && piece === content.at(-1),
      isAnswer: this.info.run.isStopped && this.#isAnswerTool(piece.toolName),
    }));
    const reply = {
      text: content.flatMap(({ type, text }) => (type === 'text' ? text : [])).join(''),
      calls,
      hasMedia: content.some((it) => !['text', 'reasoning'].includes(it.type) && !isCall(it)),
      needsCall: this.info.needsCall,
      hitCap: unified === 'length',
      // Clients have structured output written as a call, and hand that over as text.
      finishReason: unified === 'stop' && this.request.responseFormat ? unified : (raw ?? unified),
      inputTokens: total(usage?.inputTokens),
      outputTokens: total(usage?.outputTokens),
    };
    return this.conversation.onReply(reply, canResend);
  }

  /** Carries out `ruling` on `reply`. `revise` gives what takes the place of a piece, whole or streamed. */
  deliver(
    reply: Reply,
    ruling: Ruling,
  ): { revise(piece: Piece): Piece[]; closing: string; ending: Partial<Ending> } {
    const calls = reply.content.filter(isCall);
    const ids = calls.map(({ toolCallId = '' }) => toolCallId);
    this.info.run.step = new Step(ids, ruling.decisions, this.conversation.report);
    const dropped = ids.filter((_, at) => ruling.decisions[at]?.action === 'drop');
    const cut = ruling.hasCutCall ? calls.at(-1) : undefined;
    // The AI SDK runs no call of a reply that hit its cap, and then ends the run.
    const unified = cut ? 'tool-calls' : dropped.length > 0 && dropped.length === ids.length && 'stop';
    const { finishReason: given, providerMetadata } = reply;
    return {
      revise(piece) {
        if (piece === cut) return [asUnfinished(piece)];
        const isDropped =
          piece.type.startsWith('tool-') && dropped.includes(piece.toolCallId ?? piece.id ?? '');
        return isDropped || (ruling.dropsText && piece.type.startsWith('text')) ? [] : [piece];
      },
      closing: ruling.closing ?? '',
      ending: {
        ...(unified && { finishReason: typeof given === 'string' ? unified : { ...given, unified } }),
        ...(ruling.stop && { providerMetadata: { ...providerMetadata, turnguard: { stop: ruling.stop } } }),
      },
    };
  }

  async #nextRequest(): Promise<ModelRequest> {
    const { request, info } = this;
    const { messages, stop, forbidsCalls, cap } = await this.conversation.nextRequest();
    info.run.isStopped = stop !== null;
    const toolChoice = forbidsCalls ? { type: 'none' as const } : info.forcedChoice;
    const budget = cap?.thinkingBudgetTokens;
    return {
      ...request,
      prompt: messages,
      ...(toolChoice && request.tools?.length && { toolChoice }),
      ...(cap && { maxOutputTokens: cap.capTokens }),
      ...(budget !== undefined && { providerOptions: withBudget(request.providerOptions, budget) }),
    };
  }

  /** Where every step must call a tool, the model answers by calling one that nobody will answer. */
  #isAnswerTool(name = ''): boolean {
    if (!this.info.forcedChoice || !this.info.clientTools.includes(name)) return false;
    const { prompt } = this.request;
    const turn = prompt.slice(prompt.findLastIndex(({ role }) => role === 'user') + 1);
    return !turn.flatMap(piecesOf).some(({ output, toolName }) => output && toolName === name);
  }
}

export async function generate(call: ModelCall): Promise<Reply> {
  let reply: Reply | undefined;
  for (;;) {
    const sent = await call.send((request) => call.model.doGenerate(request));
    if ('accepted' in sent) reply = sent.accepted;
    const move = 'accepted' in sent ? await call.onReply(sent.accepted, true) : sent;
    if (move.action === 'resend' || !reply) continue;
    const { revise, closing: text, ending } = call.deliver(reply, move);
    return {
      ...reply,
      ...ending,
      content: [...reply.content.flatMap(revise), ...(text ? [{ type: 'text', text }] : [])],
    };
  }
}

/** Input that does not parse reaches no tool, no approval and no client. The mark stays in the history. */
function asUnfinished(piece: Piece): Piece {
  const input = String(piece.input).replace(/[\s}]+$/, '') || '{';
  return { ...piece, input, providerMetadata: { ...piece.providerMetadata, turnguard: { cutOff: true } } };
}

function total(tokens: NonNullable<Ending['usage']>['inputTokens']): number | undefined {
  return typeof tokens === 'number' ? tokens : tokens?.total;
}
