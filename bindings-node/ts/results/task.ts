// Runs core's tasks to their end, on libuv's thread pool, and calls `store` and `load` for them.

import { TurnGuardError, type TurnGuardErrorCode } from '../errors.js';
import { constants, type StoreCall, type StoreReply, type Task, type Work } from '../native/index.js';
import { type Config, describe } from '../options/config.js';

/** The value of `work`. A promise only if it is not there already. */
export function finish<T>(config: Config, work: Work): T | Promise<T> {
  return typeof work === 'string' ? JSON.parse(work) : run(config, work);
}

async function run<T>(config: Config, task: Task): Promise<T> {
  for (let replies: StoreReply[] = []; ; ) {
    const advance = () => task.advance(replies);
    const { requests, json, error } = await (task.isLarge ? inTurn(advance) : advance());
    if (error) throw new TurnGuardError(error[0] as TurnGuardErrorCode, error[1]);
    if (!requests) return JSON.parse(json as string);
    replies = await Promise.all(requests.map((request) => callStore(config, request)));
  }
}

/** Half of libuv's threads stay free, for small tasks and for the process's own file access. */
const LARGE_AT_ONCE = Math.max(1, (Number(process.env.UV_THREADPOOL_SIZE) || 4) >> 1);
let running = 0;
const waiting: (() => void)[] = [];

async function inTurn<T>(work: () => Promise<T>): Promise<T> {
  if (running < LARGE_AT_ONCE) running += 1;
  else await new Promise<void>((wake) => waiting.push(wake));
  try {
    return await work();
  } finally {
    const next = waiting.shift();
    if (next) next();
    else running -= 1;
  }
}

/** Within core's time limit. It is for core to check what comes back. */
export async function callStore({ store, load }: Config, { name, text }: StoreCall): Promise<StoreReply> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise<StoreReply>((resolve) => {
    timer = setTimeout(resolve, constants.storeSeconds * 1000, { name, error: constants.storeTimedOut });
  });
  const call = async (): Promise<StoreReply> => {
    const given: unknown = await (text === undefined ? load?.(name) : store?.(name, text));
    if (typeof given === 'string') return { name, text: given };
    if (given instanceof Uint8Array) return { name, text: new TextDecoder('utf-8', KEEP_BOM).decode(given) };
    return given == null ? { name } : { name, error: `it returned ${typeof given}, not text` };
  };
  try {
    return await Promise.race([call(), late]);
  } catch (error) {
    return { name, error: describe(error) };
  } finally {
    clearTimeout(timer);
  }
}

const KEEP_BOM = { ignoreBOM: true };
