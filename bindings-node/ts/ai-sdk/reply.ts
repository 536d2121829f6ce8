// Tells core of a finished reply, and makes the reply what core rules.

import type { Call } from '../conversation/outline.js';
import type { ModelCall } from './call.js';
import { piecesOf } from './messages.js';
import type { Ending, Piece } from './shapes.js';

export interface Ruled {
  /** What takes the place of `piece`. */
  revise(piece: Piece): Piece[];
  /** Text to add. */
  readonly closing: string | undefined;
  readonly ending: Ending;
}

/** Whether it is a call that the caller is to answer. */
export function isCall({ type, providerExecuted }: Piece): boolean {
  return type === 'tool-call' && !providerExecuted;
}

export function rule(call: ModelCall, content: readonly Piece[], ending: Ending): Ruled {
  const { run, needsCall } = call.facts;
  const { finishReason, usage } = ending;
  const hitCap = (typeof finishReason === 'string' ? finishReason : finishReason?.unified) === 'length';
  const text = content.flatMap((piece) => (piece.type === 'text' ? piece.text : [])).join('');
  const pieces = content.filter(isCall);
  const calls = pieces.map((piece): Call => {
    const { toolCallId: id = '', toolName: name = '', input } = piece;
    // Some clients hand over `{}` for arguments that never came to an end.
    const cutOff = hitCap && piece === content.at(-1);
    return { id, name, args: String(input), cutOff, isAnswer: run.isStopped && isAnswerTool(call, name) };
  });
  const step = run.conversation.afterReply({
    text,
    calls,
    hasMedia: content.some(({ type }) => type === 'file'),
    needsCall,
    hitCap,
    cap: call.cap,
    inputTokens: total(usage?.inputTokens),
    outputTokens: total(usage?.outputTokens),
  });
  run.step = step;

  const dropped = new Set(pieces.filter((_, at) => step.dropped.has(at)).map(({ toolCallId }) => toolCallId));
  const cut = step.hasCutCall ? pieces.at(-1) : undefined;
  // The AI SDK runs no call of a reply that hit its cap, and then ends the run.
  const reason = cut ? 'tool-calls' : dropped.size > 0 && step.dropped.size === calls.length && 'stop';
  return {
    revise(piece) {
      if (piece === cut) return [asUnfinished(piece)];
      return piece.type.startsWith('tool-') && dropped.has(piece.toolCallId ?? piece.id) ? [] : [piece];
    },
    closing: step.closing ? (text && '\n\n') + step.closing : undefined,
    ending: {
      ...ending,
      ...(reason && { finishReason: withReason(finishReason, reason) }),
      ...(step.stop && { providerMetadata: { ...ending.providerMetadata, turnguard: { stop: step.stop } } }),
    },
  };
}

/** Where every step must call a tool, the model answers by calling one that nobody will answer. */
function isAnswerTool({ facts, request: { prompt } }: ModelCall, name: string): boolean {
  if (!facts.forcedChoice || !facts.clientTools.includes(name)) return false;
  const turn = prompt.slice(prompt.findLastIndex(({ role }) => role === 'user') + 1);
  return !turn.flatMap(piecesOf).some(({ output, toolName }) => output && toolName === name);
}

/** Input that does not parse reaches no tool, no approval and no client. The mark stays in the history. */
function asUnfinished(piece: Piece): Piece {
  const input = String(piece.input).replace(/[\s}]+$/, '') || '{';
  return { ...piece, input, providerMetadata: { ...piece.providerMetadata, turnguard: { cutOff: true } } };
}

function withReason(given: Ending['finishReason'], unified: string): Ending['finishReason'] {
  return typeof given === 'string' ? unified : { ...given, unified };
}

function total(tokens: NonNullable<Ending['usage']>['inputTokens']): number | undefined {
  return typeof tokens === 'number' ? tokens : tokens?.total;
}
