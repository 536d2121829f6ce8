import { constants, native, type SavedOutputTool } from '../native/index.js';
import { configure, plainCopy } from '../options/config.js';
import { optionsJson } from '../options/json.js';
import type { TurnGuardOptions } from '../types.js';

export interface ReadSavedOutputRequest {
  /** An `output_path` from a preview. */
  readonly path: string;
  /** The first line, from 1. Negative counts from the end. */
  readonly lineOffset?: number | undefined;
  readonly nLines?: number | undefined;
  /** The first character, from 0. Negative counts from the end. */
  readonly charOffset?: number | undefined;
  /** Returns only what matches this regular expression, or this very text. */
  readonly pattern?: string | undefined;
  readonly outputDir?: string | undefined;
  readonly maxChars?: number | undefined;
}

/** The name, description and JSON Schema to register the paging tool with, and its `readTool` value. */
export const SAVED_OUTPUT_TOOL = constants.savedOutputTool as SavedOutputTool;

/** One page of a file that turnguard saved. A bad path or offset gets a text answer, not an error. */
export async function readSavedOutput(request: ReadSavedOutputRequest): Promise<string> {
  const { outputDir, maxChars, ...args } = plainCopy('request', request);
  return runSavedOutputTool(args, { outputDir, maxChars });
}

/**
 * Answers a model's call to `SAVED_OUTPUT_TOOL`. `args` is the model's, parsed or raw, and cannot
 * change the folder; `options` are the guard's.
 */
export async function runSavedOutputTool(args: unknown, options?: TurnGuardOptions): Promise<string> {
  const { settings } = configure(options);
  let json = 'null';
  try {
    json = optionsJson(args);
  } catch {
    // Core answers that the arguments are not an object.
  }
  return native.readSavedOutput(settings, json);
}
