// What a tool returned, read once and handed to core.

import { TurnGuardError, wrongType } from '../errors.js';
import { CARRIES_DIGEST, constants, IS_ERROR, IS_NOT_ERROR, RAN, STOP_TURN } from '../native/index.js';
import { type Config, describe } from '../options/config.js';
import type { ToolResult } from '../types.js';
import { measure, type Output } from './output.js';
import { digestOf } from './slices.js';

export class Returned {
  readonly output: Output;
  readonly stopTurn: boolean;
  /** The result's own, or ours once it has been worked out. */
  digest: string | undefined;
  /** For the addon's `judge`. */
  readonly flags: number;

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

  /** Digests long text ahead of judging it. Returns a promise only if that takes several slices. */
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
}

function isResult(value: unknown): value is ToolResult {
  return typeof value === 'object' && value !== null && 'output' in value;
}
