// Finds and runs the manual's examples. A comment after a line that prints is a line of its output.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { promisify } from 'node:util';
import { serveStuckModel } from '../servers/stuck-model.mjs';
import { tempDir } from './support.mjs';

export const root = new URL('../../', import.meta.url);
export const read = (page) => fs.readFileSync(new URL(page, root), 'utf8');
export const pages = ['README.md', ...fs.readdirSync(new URL('docs', root)).map((page) => `docs/${page}`)];

/** The blocks of `language` that are whole programs, which start with an import or an export. */
export function examples(page, language) {
  const block = new RegExp(`^\`\`\`${language}\\n((?:import|export|from|use) .*?)^\`\`\``, 'gms');
  return [...read(page).matchAll(block)].map(([, code]) => code);
}

/** Runs a program that holds `code`, with the stuck model as its provider, and returns what it printed. */
export async function assertPrints(t, code, program, args, { cwd, env = process.env }) {
  const model = await serveStuckModel();
  t.after(model.close);
  const options = { cwd, env: { ...env, ...model.env, TMPDIR: tempDir(t) } };
  const lines = (await promisify(execFile)(program, args, options)).stdout.split(/\r?\n/);
  for (const [, line] of code.matchAll(/(?:console\.log|print|println!)\(.*\);? +(?:\/\/|#) (.*)/g)) {
    assert.ok(lines.includes(line), `"${line}" is not in:\n${lines.join('\n')}`);
  }
  return lines.join('\n');
}
