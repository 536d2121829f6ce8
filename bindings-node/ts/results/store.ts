import { constants } from '../native/index.js';
import { type Config, describe } from '../options/config.js';

export type Stored = { path: string } | { error: string };

/** Saves with the caller's `store`, within core's time limit. It is for core to check the path. */
export async function callStore({ store }: Config, name: string, text: string): Promise<Stored> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise<Stored>((resolve) => {
    timer = setTimeout(resolve, constants.storeSeconds * 1000, { error: constants.storeTimedOut });
  });
  const save = async (): Promise<Stored> => {
    const path = await store?.(name, text.toWellFormed());
    return { path: typeof path === 'string' ? path : '' };
  };
  try {
    return await Promise.race([save(), late]);
  } catch (error) {
    return { error: describe(error) };
  } finally {
    clearTimeout(timer);
  }
}
