import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Reads the loader's own mappings: `process.report` also knows, but takes milliseconds to ask. */
function usesMusl(): boolean {
  try {
    return readFileSync('/proc/self/maps', 'latin1').includes('/ld-musl-');
  } catch {
    return false;
  }
}

export function platformName(): string {
  const libc = process.platform === 'linux' ? (usesMusl() ? '-musl' : '-gnu') : '';
  return `${process.platform}-${process.arch}${libc}`;
}

export function addonPath(): string {
  return join(__dirname, '..', 'native', `turnguard.${platformName()}.node`);
}
