import { checked, TurnGuardError, wrongType } from '../errors.js';
import { native, type SettingsHandle } from '../native/index.js';
import type { Load, Store, TurnGuardEvent, TurnGuardOptions } from '../types.js';
import { countHandle } from './handles.js';
import { optionsJson } from './json.js';

/** Options that core has checked, and the caller's functions, which stay on this side. */
export interface Config {
  readonly settings: SettingsHandle;
  readonly maxChars: number;
  readonly concurrent: boolean;
  readonly store: Store | undefined;
  readonly load: Load | undefined;
  readonly onEvent: TurnGuardOptions['onEvent'];
}

export function configure(options: TurnGuardOptions | undefined, forAgentCore = false): Config {
  const given = plainCopy('options', options ?? {});
  const settings = checked(() => native.newSettings(optionsJson(given), forAgentCore));
  countHandle();
  const { concurrent, store, load, onEvent } = given;
  return {
    settings,
    maxChars: native.maxChars(settings),
    concurrent: concurrent === true,
    store,
    load,
    onEvent,
  };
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
