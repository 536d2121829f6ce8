import type { Config } from '../options/config.js';
import { callStore as call } from './task.js';

/** For the callers that do not use `finish` yet. */
export async function callStore(config: Config, name: string, text: string) {
  const { text: path = '', error } = await call(config, { name, text });
  return (error === undefined ? { path } : { error }) as { path: string } | { error: string };
}
