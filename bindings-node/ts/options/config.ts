import { checked, TurnGuardError, wrongType } from '../errors.js';
import { native, type SettingsHandle } from '../native/index.js';
import type { Store, TurnGuardEvent, TurnGuardOptions } from '../types.js';
import { countHandle } from './handles.js';
import { optionsJson } from './json.js';

/** Options that core has checked, and the caller's functions, which stay on this side. */
export interface Config {
  readonly settings: SettingsHandle;
  readonly maxChars: number;
  readonly readsAnswers: boolean;
  readonly remind: readonly [number, number, number];
  readonly stop: number;
  readonly concurrent: boolean;
  readonly store: Store | undefined;
  readonly onEvent: TurnGuardOptions['onEvent'];
}

export function configure(options: TurnGuardOptions | undefined, forAgentCore = false): Config {
  const { store, onEvent, ...rest } = plainCopy('options', options ?? {});
  const json = optionsJson({ ...rest, store: unlessFunction(store), onEvent: unlessFunction(onEvent) });
  const settings = checked(() => native.newSettings(json, forAgentCore));
  countHandle();
  const { maxChars, readsAnswers, remind, stop } = JSON.parse(native.describeSettings(settings));
  return {
    settings,
    maxChars,
    readsAnswers,
    remind,
    stop,
    concurrent: rest.concurrent === true,
    store,
    onEvent,
  };
}

/** Core refuses whatever is left under these names. */
function unlessFunction(value: unknown): unknown {
  return typeof value === 'function' ? undefined : value;
}

/** Reads an argument's fields once, so that its getters can neither throw nor change later. */
export function plainCopy<T extends object>(name: string, value: T): T {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    throw wrongType(name, 'an object', value);
  }
  try {
    return { ...value };
  } catch (cause) {
    throw new TurnGuardError('invalid_argument', `${name} could not be read: ${describe(cause)}`, { cause });
  }
}

export function requireString(name: string, value: unknown): string {
  if (typeof value !== 'string') throw wrongType(name, 'a string', value);
  return value;
}

/** Anything can be thrown, even something that cannot be printed. */
export function describe(thrown: unknown): string {
  try {
    const text = String(thrown);
    return (text === '[object Object]' ? JSON.stringify(thrown) : text).toWellFormed();
  } catch {
    return 'an error that cannot be printed';
  }
}

/** A listener that fails must not take the turn with it. */
export function emit({ onEvent }: Config, event: TurnGuardEvent): void {
  if (!onEvent) return;
  const warn = (error: unknown): void => process.emitWarning(`turnguard's onEvent threw ${describe(error)}`);
  try {
    Promise.resolve(onEvent(event)).catch(warn);
  } catch (error) {
    warn(error);
  }
}
