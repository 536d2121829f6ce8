// The AI SDK's messages, to core's outline and back.

import { argsJson } from '../guard/args.js';
import { jsonText } from '../results/data.js';
import type { ContentPart } from '../types.js';
import type { Change, Edit, Part } from './outline.js';
import { optionIn } from './provider-options.js';
import type { Message, OfferedTool, Piece, ToolOutput } from './shapes.js';

/** Stands before media, so that parts of a kind that core does not know are not taken for data. */
const NO_TEXT = { type: 'text', text: '' };
const PIN: Part = { kind: 'pin' };
/** Stands for a missing result between `prepareStep` and the model. It is never sent. */
const MISSING = 'turnguard: no result';

export function piecesOf({ content }: Message): readonly Piece[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

/** Whether it is a call that the caller is to answer. */
export function isCall({ type, providerExecuted }: Piece): boolean {
  return type === 'tool-call' && !providerExecuted;
}

/** The parts of each piece. A message of the user or the system counts as one piece. */
export function read(message: Message, tools: readonly OfferedTool[]): Part[][] {
  const { role, content } = message;
  if (role === 'user' || role === 'system') return [[{ kind: role === 'user' ? role : 'other', content }]];
  const pieces = piecesOf(message);
  return pieces.map((piece) =>
    role === 'tool' ? readResult(piece, tools) : readReply(piece, pieces, tools),
  );
}

function readReply(piece: Piece, pieces: readonly Piece[], tools: readonly OfferedTool[]): Part[] {
  const { type, kind, text, toolCallId, providerOptions: options } = piece;
  if (optionIn(options, 'type') === 'compaction' || kind?.endsWith('.compaction')) {
    return [{ kind: 'compaction', content: text ?? [piece] }];
  }
  if (isCall(piece)) return [{ kind: 'call', ...readCall(piece, tools) }];
  // OpenAI refuses a message or a call whose reasoning item is left out.
  if (type === 'reasoning')
    return [{ kind: 'thinking', content: text, isRequired: !!optionIn(options, 'itemId') }];
  const said: Part = { kind: 'text', content: text ?? [piece] };
  if (type === 'text') return optionIn(options, 'citations') ? [said, { kind: 'citations' }] : [said];
  // The result of a tool that the provider runs may come in a later step than its call.
  const isPaired = toolCallId && pieces.some((it) => it !== piece && it.toolCallId === toolCallId);
  return type === 'file' || isPaired ? [said] : [said, PIN];
}

export function readCall(
  piece: Piece,
  tools: readonly OfferedTool[],
): { id: string; [field: string]: unknown } {
  const { toolCallId: id = '', toolName: name = '', input, providerOptions = piece.providerMetadata } = piece;
  const caller = optionIn(providerOptions, 'caller') as { type?: string } | undefined;
  const isFreeText = definerOf(piece, tools) === 'openai.custom';
  return {
    id,
    name,
    args: typeof input === 'string' ? JSON.stringify(input) : argsJson(input),
    isParsed: true,
    cutOff: providerOptions?.turnguard?.cutOff === true,
    isHosted: caller !== undefined && caller.type !== 'direct',
    isAsync: optionIn(providerOptions, 'async') === true,
    isFreeText,
    isBuiltin: !isFreeText && definerOf(piece, tools).startsWith('openai.'),
  };
}

function definerOf({ toolName }: Piece, tools: readonly OfferedTool[]): string {
  return tools.find(({ name }) => name === toolName)?.id ?? '';
}

function readResult(piece: Piece, tools: readonly OfferedTool[]): Part[] {
  const { toolCallId: id = '', output } = piece;
  if (!output) return [{ kind: 'other', content: [piece] }, PIN];
  const result = { kind: 'result', id, isError: output.type.startsWith('error') || undefined } as const;
  switch (output.type) {
    case 'text':
    case 'error-text':
      return [{ ...result, output: output.value }];
    case 'json':
    case 'error-json':
      // OpenAI's client reads the results of its own shell and patch tools field by field.
      return [{ ...result, output: jsonText(output.value), isFixed: readCall(piece, tools).isBuiltin }];
    case 'content':
      return [{ ...result, output: output.value.some(isText) ? output.value : [NO_TEXT, ...output.value] }];
    default:
      // A person's denial reaches the provider as it is.
      return [{ ...result, output: jsonText(output), isError: true, isFixed: true }];
  }
}

/** Values that are identical for as long as a message reads the same. The AI SDK copies all around them. */
export function identify(message: Message): unknown[] {
  return [message.role, ...piecesOf(message).flatMap(identifyPiece)];
}

function identifyPiece({ type, text, toolCallId, input, output, data }: Piece): unknown[] {
  const value = output?.type === 'content' ? output.value.flatMap(identifyPiece) : [output?.value];
  return [type, text, toolCallId, input, identifyFile(data), output?.type, ...value];
}

/** A URL is parsed and downloaded again for each request. Version 7 wraps it, and bytes too. */
function identifyFile(data: unknown): unknown {
  if (typeof data !== 'object' || data === null) return data;
  if (ArrayBuffer.isView(data)) return data.byteLength;
  if (data instanceof URL) return data.href;
  return identifyFile('url' in data ? data.url : 'data' in data ? data.data : jsonText(data));
}

/** What takes the place of `message`, whose pieces have `partCounts` parts each. */
export function write(message: Message, edit: Edit, partCounts: readonly number[]): Message[] {
  const changes = [...edit.changes];
  const [first] = changes;
  let content = message.content;
  if (message.role === 'tool' || message.role === 'assistant') {
    content = piecesOf(message).flatMap((piece, at) => writePiece(piece, changes.splice(0, partCounts[at])));
  } else if (first?.action === 'append_text') {
    content = [...piecesOf(message), { type: 'text', text: first.text }];
  }
  const results = edit.addedResults.map(({ id, name, text }) => failedResult(id, name, text));
  return [
    ...(edit.isGone || content.length === 0 ? [] : [{ ...message, content }]),
    ...(results.length > 0 ? [{ role: 'tool', content: results } as const] : []),
    ...edit.notes.map((text) => ({ role: 'user', content: [{ type: 'text', text }] }) as const),
  ];
}

function writePiece(piece: Piece, [change, ofCitations]: readonly Change[]): Piece[] {
  if (change?.action === 'remove') return [];
  if (change?.action === 'set_arguments') return [{ ...piece, input: change.args }];
  if (change?.action === 'replace' && piece.output) {
    const isError = piece.output.type.startsWith('error') && !change.clearsError;
    const [own, value] = [piece.output, change.output as string | ContentPart[]];
    const output: ToolOutput =
      typeof value === 'string'
        ? { ...own, type: isError ? 'error-text' : 'text', value }
        : { ...own, type: 'content', value: withText(own.type === 'content' ? own.value : [], value) };
    return [{ ...piece, output }];
  }
  if (ofCitations?.action !== 'remove' || !optionIn(piece.providerOptions, 'citations')) return [piece];
  const options = Object.entries(piece.providerOptions ?? {});
  const providerOptions = Object.fromEntries(
    options.map(([key, it]) => [key, { ...it, citations: undefined }]),
  );
  return [{ ...piece, providerOptions }];
}

function isText({ type }: { readonly type: string }): boolean {
  return type === 'text';
}

/** Core's parts, with the caller's own objects for the media that stays: those may hold bytes and URLs. */
function withText(own: readonly ContentPart[], parts: ContentPart[]): ContentPart[] {
  const media = own.filter((part) => !isText(part));
  return parts
    .filter(({ text }) => text !== '')
    .map((part) => (isText(part) ? part : (media.shift() ?? part)));
}

function failedResult(toolCallId = '', toolName = '', value: string): Piece {
  return { type: 'tool-result', toolCallId, toolName, output: { type: 'error-text', value } };
}

/** The AI SDK throws on a call with no result before the model, and so core, is given the history. */
export function markMissingResults(messages: readonly Message[]): Message[] {
  const answered = new Set<string | undefined>();
  const marked = messages.toReversed().flatMap((message) => {
    const open = piecesOf(message).filter((piece) => isCall(piece) && !answered.delete(piece.toolCallId));
    if (message.role === 'tool') for (const it of piecesOf(message)) answered.add(it.toolCallId);
    if (message.role === 'user' || message.role === 'system') answered.clear();
    const content = open.map(({ toolCallId, toolName }) => failedResult(toolCallId, toolName, MISSING));
    return content.length > 0 ? [{ role: 'tool', content } as const, message] : [message];
  });
  return marked.reverse();
}

export function unmarkMissingResults(messages: readonly Message[]): Message[] {
  return messages.flatMap((message) => {
    const content = piecesOf(message).filter(({ output }) => output?.value !== MISSING);
    if (content.length === piecesOf(message).length) return [message];
    return content.length > 0 ? [{ ...message, content }] : [];
  });
}
