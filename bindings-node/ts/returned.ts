// What a tool returned, read once and handed to core.

import { type Config, describe } from './config.js';
import { TurnGuardError, wrongType } from './errors.js';
import {
  CARRIES_DIGEST,
  constants,
  IS_ERROR,
  IS_NOT_ERROR,
  native,
  RAN,
  STOP_TURN,
  TEXT_IS_DIGEST,
  type TurnHandle,
} from './native.js';
import { measure, mediaHash, type Output } from './output.js';
import { digestOf } from './slices.js';
import type { ToolResult } from './types.js';

export class Returned {
  readonly output: Output;
  readonly stopTurn: boolean;
  /** The result's own, or ours once it has been worked out. */
  digest: string | undefined;
  private readonly flags: number;

  constructor(
    readonly result: ToolResult,
    outputIsTextOrParts = false,
  ) {
    const { output, isError, stopTurn, digest } = result;
    this.output = measure(output, outputIsTextOrParts);
    this.stopTurn = stopTurn === true;
    this.digest = typeof digest === 'string' ? digest : undefined;
    this.flags =
      RAN |
      (isError === true ? IS_ERROR : isError === false ? IS_NOT_ERROR : 0) |
      (this.stopTurn ? STOP_TURN : 0) |
      (this.digest === undefined ? 0 : CARRIES_DIGEST);
  }

  /** From what `execute` returned: a result if it has an `output`, and otherwise the output. */
  static fromTool(value: unknown): Returned {
    return new Returned(isResult(value) ? value : { output: value as ToolResult['output'] });
  }

  /** From a caller's `result` argument. */
  static fromCaller(value: unknown): Returned {
    try {
      if (typeof value === 'string' || isResult(value)) return Returned.fromTool(value);
    } catch (cause) {
      throw new TurnGuardError('invalid_argument', `result could not be read: ${describe(cause)}`, { cause });
    }
    throw wrongType('result', 'a string or an object with an output', value);
  }

  /** Digests long text ahead of `judge`. Returns a promise only if that takes several slices. */
  prepare({ maxChars, readsAnswers }: Config): Promise<unknown> | undefined {
    const isLong = this.output.text.length > Math.min(maxChars, constants.sliceChars);
    return isLong && readsAnswers ? this.takeDigest() : undefined;
  }

  takeDigest(): Promise<unknown> | undefined {
    const digest = this.digest ?? digestOf(this.output);
    if (typeof digest !== 'string') return digest.then((value) => (this.digest = value));
    this.digest = digest;
    return undefined;
  }

  judge(turn: TurnHandle, index: number, { readsAnswers }: Config): void {
    const { flags, digest, output } = this;
    const chars = output.text.length;
    if (!readsAnswers) native.judge(turn, index, flags, chars);
    else if (digest !== undefined) native.judge(turn, index, flags | TEXT_IS_DIGEST, chars, digest);
    else native.judge(turn, index, flags, chars, output.text, mediaHash(output));
  }
}

function isResult(value: unknown): value is ToolResult {
  return typeof value === 'object' && value !== null && 'output' in value;
}
