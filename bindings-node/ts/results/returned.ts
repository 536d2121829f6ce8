// What a tool returned, read once and handed to core.

import { TurnGuardError, wrongType } from '../errors.js';
import { constants, type ResultFacts } from '../native/index.js';
import { type Config, describe } from '../options/config.js';
import type { ToolResult } from '../types.js';
import { isBytes } from './data.js';
import { measure, mediaHash, type Output } from './output.js';
import { digestOf } from './slices.js';

export class Returned {
  readonly output: Output;
  readonly stopTurn: boolean;
  /** The result's own, or ours once it has been worked out. */
  digest: string | undefined;
  readonly #hasOwnDigest: boolean;
  readonly #isError: boolean | undefined;

  constructor(
    readonly result: ToolResult,
    outputIsTextOrParts = false,
  ) {
    const { output, isError, is_error, stopTurn, digest } = result as ToolResult & { is_error?: unknown };
    const measured = measure(output, outputIsTextOrParts);
    // With no output, the other fields are all that can be news.
    this.output = output == null ? { ...measured, media: otherFields(result) } : measured;
    this.stopTurn = stopTurn === true;
    this.digest = typeof digest === 'string' ? digest : undefined;
    this.#hasOwnDigest = this.digest !== undefined;
    this.#isError = [isError, is_error, measured.isError].find((flag) => typeof flag === 'boolean');
  }

  /** From what `execute` returned: a result if it has an `output`, and otherwise the output. */
  static fromTool(value: unknown): Returned {
    const isWhole = isResult(value) && (value.output != null || otherFields(value).length === 0);
    return new Returned(isWhole ? value : { output: value as ToolResult['output'] });
  }

  /** From a caller's `result` argument. */
  static fromCaller(value: unknown): Returned {
    try {
      const returned = isResult(value) ? new Returned(value) : Returned.fromTool(value);
      if (isResult(value) || typeof value === 'string' || isBytes(value)) return returned;
      if (returned.output.map && !Array.isArray(value)) return returned;
    } catch (cause) {
      throw new TurnGuardError('invalid_argument', `result could not be read: ${describe(cause)}`, { cause });
    }
    throw wrongType('result', 'a string or an object with an output', value);
  }

  /** As much of the text as core reads in one piece. */
  sample(): string {
    return this.output.text.slice(0, constants.sliceChars);
  }

  facts({ readsAnswers }: Config): ResultFacts {
    const { digest, output, stopTurn } = this;
    const media = readsAnswers && digest === undefined ? mediaHash(output) : undefined;
    const [hasOwnDigest, isError] = [this.#hasOwnDigest, this.#isError];
    return { chars: output.text.length, digest, hasOwnDigest, media, isError, stopTurn } as ResultFacts;
  }

  /** Digests text that is longer than its sample, ahead of judging it. */
  prepare({ readsAnswers }: Config): Promise<unknown> | undefined {
    return readsAnswers && this.output.text.length > constants.sliceChars ? this.takeDigest() : undefined;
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

function otherFields(result: ToolResult): unknown[] {
  const known: readonly string[] = constants.resultFields;
  return Object.entries(result).flatMap(([name, value]) => (known.includes(name) ? [] : [value]));
}
