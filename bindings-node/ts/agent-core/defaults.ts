import { type Config, configure } from '../options/config.js';
import type { TurnGuardOptions } from '../types.js';

let defaults: Config | undefined;

/** agent-core's own behaviour, shared by every deduplicator that is given no options. */
export function hostDefaults(): Config {
  defaults ??= configure(undefined, true);
  return defaults;
}

export function hostConfig(options: TurnGuardOptions): Config {
  return Object.keys(options).length > 0 ? configure(options, true) : hostDefaults();
}
