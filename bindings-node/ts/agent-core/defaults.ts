import { type Config, configure } from '../options/config.js';

let defaults: Config | undefined;

/** agent-core's own behaviour, shared by every deduplicator that is given no options. */
export function hostDefaults(): Config {
  defaults ??= configure(undefined, true);
  return defaults;
}
