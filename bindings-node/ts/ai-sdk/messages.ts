// The AI SDK's messages, to and from core's outline.

import type { Dialect } from '../conversation/conversation.js';
import type { Part } from '../conversation/outline.js';
import { jsonText } from '../results/data.js';
import type { ContentPart } from '../types.js';
import type { Message, Piece, ToolOutput } from './shapes.js';

/** Stands before media, so that parts of a kind that core does not know are not taken for data. */
const NO_TEXT = { type: 'text', text: '' };

export const dialect: Dialect<Message> = {
  read({ role, content }) {
    if (role === 'user') return [{ kind: 'user', content }];
    if (role === 'system') return [{ kind: 'other', content }];
    if (typeof content === 'string') return [{ kind: 'text', content }];
    return content.map(role === 'tool' ? readAnswer : readReply);
  },

  identify: ({ role, content }) =>
    typeof content === 'string' ? [role, content] : content.flatMap(identify),

  write(message, changes) {
    const content = piecesOf(message).flatMap((piece, at) => {
      const change = changes[at];
      if (change?.action !== 'replace' || !piece.output) return change?.action === 'remove' ? [] : piece;
      return { ...piece, output: withOutput(piece.output, change.output as string | ContentPart[]) };
    });
    return { ...message, content };
  },

  say: (text) => ({ role: 'user', content: [{ type: 'text', text }] }),
};

export function piecesOf({ content }: Message): readonly Piece[] {
  return typeof content === 'string' ? [] : content;
}

function readReply(piece: Piece): Part {
  const { type, text, toolCallId: id = '', toolName: name = '', input } = piece;
  if (type === 'reasoning') return { kind: 'thinking', content: text };
  if (type !== 'tool-call' || piece.providerExecuted) return { kind: 'text', content: text ?? [piece] };
  const cutOff = piece.providerOptions?.turnguard?.cutOff === true;
  return { kind: 'call', id, name, args: jsonText(input), isParsed: true, cutOff };
}

function readAnswer(piece: Piece): Part {
  const { toolCallId: id = '', output } = piece;
  switch (output?.type) {
    case undefined:
      return { kind: 'other', content: [piece] };
    case 'text':
    case 'error-text':
    case 'json':
    case 'error-json': {
      const text = output.type.endsWith('text') ? output.value : jsonText(output.value);
      return { kind: 'result', id, output: text, isError: output.type.startsWith('error') || undefined };
    }
    case 'content':
      return {
        kind: 'result',
        id,
        output: output.value.some(isText) ? output.value : [NO_TEXT, ...output.value],
      };
    default:
      // A person's denial reaches the provider as it is.
      return { kind: 'result', id, output: jsonText(output), isError: true, isFixed: true };
  }
}

function isText({ type }: ContentPart): boolean {
  return type === 'text';
}

/** `own` with core's text, and with its own objects for the media that stays. */
function withOutput(own: ToolOutput, output: string | ContentPart[]): ToolOutput {
  if (typeof output === 'string') {
    return { ...own, type: own.type.startsWith('error') ? 'error-text' : 'text', value: output };
  }
  const media = own.type === 'content' ? own.value.filter((part) => !isText(part)) : [];
  const value = output.map((part) => (isText(part) ? part : (media.shift() ?? part)));
  return { ...own, type: 'content', value: value.filter(({ text }) => text !== '') };
}

/** The AI SDK makes each request's messages anew, around the same texts, inputs and outputs. */
function identify({ type, text, toolCallId, input, output, data }: Piece): unknown[] {
  const value = output?.type === 'content' ? output.value.flatMap(identify) : [output?.value];
  return [type, text, toolCallId, input, identifyFile(data), output?.type, ...value];
}

/** A URL is parsed and downloaded again for each request. Version 7 wraps it, and bytes too. */
function identifyFile(data: unknown): unknown {
  if (typeof data !== 'object' || data === null) return data;
  if (ArrayBuffer.isView(data)) return data.byteLength;
  if (data instanceof URL) return data.href;
  return identifyFile('url' in data ? data.url : 'data' in data ? data.data : jsonText(data));
}
