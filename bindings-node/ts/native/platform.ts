import { readFileSync } from 'node:fs';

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

export function addonName(): string {
  return `turnguard.${platformName()}.node`;
}
