// Reads finished steps out of the AI SDK's messages, and converts tool outputs both ways.

import { jsonText } from '../results/output.js';
import type { ContentPart, ToolCall, ToolResult } from '../types.js';
import type { CallPart, Message, ResultPart, ToolOutput } from './shapes.js';

export interface AnsweredCall extends ToolCall {
  readonly part: ResultPart;
}

export interface FinishedStep {
  /** In the order of the calls. Those that have no result are left out. */
  readonly calls: AnsweredCall[];
  /** The tool messages that hold the results. */
  readonly messages: Message[];
  /** Where the last of those stands. */
  end: number;
}

export function partsOf({ content }: Message): Exclude<Message['content'], string> {
  return typeof content === 'string' ? [] : content;
}

export function finishedSteps(messages: readonly Message[]): FinishedStep[] {
  const steps: { asked: CallPart[]; results: ResultPart[]; messages: Message[]; end: number }[] = [];
  for (const [at, message] of messages.entries()) {
    let step = steps.at(-1);
    if (!step || (message.role === 'assistant' && step.results.length > 0)) {
      step = { asked: [], results: [], messages: [], end: at };
      steps.push(step);
    }
    for (const part of partsOf(message)) {
      if (part.type === 'tool-call') step.asked.push(part);
      if (part.type !== 'tool-result' || message.role !== 'tool') continue;
      step.results.push(part);
      if (step.messages.at(-1) !== message) step.messages.push(message);
      step.end = at;
    }
  }
  return steps
    .filter(({ results }) => results.length > 0)
    .map(({ asked, results, ...rest }) => ({ calls: pair(asked, results), ...rest }));
}

/** Ids may repeat or be empty, so each call takes the first result that is left for it. */
function pair(asked: readonly CallPart[], results: readonly ResultPart[]): AnsweredCall[] {
  const left = [...results];
  const answered = (part: ResultPart, args: unknown): AnsweredCall => ({
    id: part.toolCallId,
    name: part.toolName,
    args,
    part,
  });
  const calls = asked.flatMap(({ toolCallId, toolName, input }) => {
    const at = left.findIndex((part) => part.toolCallId === toolCallId && part.toolName === toolName);
    return at < 0 ? [] : left.splice(at, 1).map((part) => answered(part, input));
  });
  // A result whose call was pruned from the history is still shortened.
  return [...calls, ...left.map((part) => answered(part, [part.toolCallId]))];
}

/** Stands before media, so that parts of a kind that core does not know are not taken for data. */
const NO_TEXT = { type: 'text', text: '' };

/** `output` as the text, or the parts, that the model would get. */
export function toResult(output: ToolOutput): ToolResult {
  switch (output.type) {
    case 'text':
      return { output: output.value };
    case 'error-text':
      return { output: output.value, isError: true };
    case 'json':
      return { output: jsonText(output.value) };
    case 'error-json':
      return { output: jsonText(output.value), isError: true };
    case 'content':
      return {
        output: output.value.some(({ type }) => type === 'text') ? output.value : [NO_TEXT, ...output.value],
      };
    default:
      return { output: jsonText(output), isError: true };
  }
}

/** `output` with the text or parts of `result`. */
export function withResult(output: ToolOutput, result: ToolResult): ToolOutput {
  if (typeof result.output === 'string') {
    return { ...output, type: result.isError ? 'error-text' : 'text', value: result.output };
  }
  const value = (result.output as ContentPart[]).filter((part) => part !== NO_TEXT);
  return { ...output, type: 'content', value };
}
