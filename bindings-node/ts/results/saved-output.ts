import { checked } from '../errors.js';
import { constants, native } from '../native/index.js';
import { type Config, configure, emit, plainCopy } from '../options/config.js';
import { optionsJson } from '../options/json.js';
import type { ReadTool, TurnGuardEvent, TurnGuardOptions } from '../types.js';
import { finish } from './task.js';

type Described = { name: string; description: string };
type Schema = { type: 'object'; [keyword: string]: unknown };

export interface SavedOutputTool extends Readonly<Described> {
  /** The JSON Schema of its arguments. */
  readonly parameters: Schema;
  /** The value of the `readTool` option that makes previews name it. */
  readonly readTool: ReadTool;
}

interface ToolEntries {
  chat: { type: 'function'; function: Described & { parameters: Schema } };
  responses: Described & { type: 'function'; parameters: Schema; strict: false };
  anthropic: Described & { input_schema: Schema };
  gemini: { functionDeclarations: (Described & { parametersJsonSchema: Schema })[] };
}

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

/** The entry that offers the paging tool in the `tools` of a request of this `format`. */
export function savedOutputTool<Format extends keyof ToolEntries>(format: Format): ToolEntries[Format] {
  return JSON.parse(checked(() => native.savedOutputTool(optionsJson(format))));
}

/** One page of a file that turnguard saved. A bad path or offset gets a text answer, not an error. */
export async function readSavedOutput(request: ReadSavedOutputRequest): Promise<string> {
  const { outputDir, maxChars, ...args } = plainCopy('request', request);
  return runSavedOutputTool(args, { outputDir, maxChars });
}

/**
 * Answers a model's call to `SAVED_OUTPUT_TOOL`, from `load` or the output folder. `args` is the model's,
 * parsed or raw, and cannot change the folder; `options` are the guard's.
 */
export async function runSavedOutputTool(args: unknown, options?: TurnGuardOptions): Promise<string> {
  return readPage(configure(options), args);
}

/** @internal */
export async function readPage(config: Config, args: unknown): Promise<string> {
  let json = 'null';
  try {
    json = optionsJson(args);
  } catch {
    // Core answers that the arguments are not an object.
  }
  const work = native.readPage(config.settings, json);
  const { text, events } = await finish<{ text: string; events: TurnGuardEvent[] }>(config, work);
  for (const event of events) emit(config, event);
  return text;
}
