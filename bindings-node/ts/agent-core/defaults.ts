import { type Config, configure } from '../options/config.js';

/** agent-core's own behaviour, shared by every deduplicator that is given no options. */
export const hostDefaults: Config = configure(undefined, true);
