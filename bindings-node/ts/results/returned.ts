// What a tool returned, read once and written for core.

import { randomUUID } from 'node:crypto';
import { types } from 'node:util';
import { TurnGuardError, wrongType } from '../errors.js';
import { constants, type NativeResult, native } from '../native/index.js';
import { describe } from '../options/config.js';
import type { ToolResult } from '../types.js';
import { asText, isBytes, isOpaque, jsonText } from './data.js';

export interface Returned {
  readonly result: ToolResult;
  readonly sent: NativeResult;
}

/** From what `execute` returned: a result if it has an `output`, and otherwise the output. */
export function returnedByTool(value: unknown): Returned {
  const isWhole = isResult(value) && (value.output != null || Object.keys(value).every(isResultField));
  const result = isWhole ? value : { output: value as ToolResult['output'] };
  return { result, sent: forCore(result) };
}

/** From a caller's `result` argument. */
export function givenByCaller(value: unknown): Returned {
  try {
    if (isResult(value)) return { result: value, sent: forCore(value) };
    const returned = returnedByTool(value);
    const { isJson, latin1, utf16 } = returned.sent;
    if (!isJson || native.holdsParts(latin1 ?? utf16 ?? '')) return returned;
  } catch (cause) {
    throw new TurnGuardError('invalid_argument', `result could not be read: ${describe(cause)}`, { cause });
  }
  throw wrongType('result', 'a string or an object with an output', value);
}

export function forCore(result: ToolResult): NativeResult {
  const { output, isError, is_error, stopTurn, digest } = result as ToolResult & { is_error?: unknown };
  const isJson = typeof output !== 'string' && !isBytes(output);
  const text = asText(output ?? null);
  // What cannot be seen into is never taken for the same answer.
  const isUnread = isJson && text === '{}' && isOpaque(output as object) && !types.isMap(output);
  const flags = { isError, is_error, stopTurn, digest: digest ?? (isUnread ? randomUUID() : undefined) };
  const hasFlags = Object.values(flags).some((flag) => flag !== undefined);
  const fields = output == null ? jsonText({ ...result }) : hasFlags ? jsonText(flags) : '';
  // The engine answers this at once for text that it holds as one byte a character.
  return /[^\0-\xff]/.test(text) ? { utf16: text, isJson, fields } : { latin1: text, isJson, fields };
}

function isResult(value: unknown): value is ToolResult {
  return typeof value === 'object' && value !== null && 'output' in value;
}

function isResultField(name: string): boolean {
  return constants.resultFields.includes(name);
}
