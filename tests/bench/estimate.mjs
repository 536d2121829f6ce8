// Measures estimateTokens against real tokenizers. Each figure is the estimate over the true count:
// for the whole sample, and in brackets for the lowest of its 2,000-character pieces.
//
//   node tests/bench/estimate.mjs [FILE...]
//
// Files are measured beside the samples. Each estimate is for the model of its column. If
// TURNGUARD_TEST_GGUF names a model and llama-tokenize is on the PATH, that model's tokenizer is measured too.

import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { getEncoding } from 'js-tiktoken';
import { estimateTokens } from 'turnguard';

const PIECE_CHARS = 2000;
const SAMPLE_CHARS = 10 * PIECE_CHARS;

const read = (file) => fs.readFileSync(new URL(`../../${file}`, import.meta.url), 'utf8');

/** The lines of a README that are largely in the script that `letters` matches. */
const prose = (file, letters) =>
  read(`node_modules/${file}`)
    .replace(/\]\([^)]*\)/g, ']')
    .split('\n')
    .filter((line) => line.length > 20 && (line.match(letters)?.length ?? 0) > line.length * 0.4)
    .join('\n');

function logLine(_, n) {
  const id = createHash('sha1').update(String(n)).digest('hex');
  const time = new Date(1.7e12 + n * 7919).toISOString();
  return `${time} ${n % 9 ? 'INFO' : 'ERROR'} worker-${n % 8} GET /api/orders/${n * 37} trace=${id.slice(0, 16)} took ${n % 400}ms`;
}

function randomId(_, n) {
  const bytes = createHash('shake256', { outputLength: 8 }).update(String(n)).digest();
  return String.fromCharCode(...bytes.map((byte) => 97 + (byte % 26)));
}

const samples = {
  English: prose('openai/README.md', /[a-z ]/g),
  Chinese: prose('@biomejs/biome/README.zh-CN.md', /[\u3000-\uffef]/g),
  'Chinese, traditional': prose('@biomejs/biome/README.zh-TW.md', /[\u3000-\uffef]/g),
  Japanese: prose('@biomejs/biome/README.ja.md', /[\u3000-\uffef]/g),
  Russian: prose('@biomejs/biome/README.ru.md', /[а-я ]/g),
  Polish: prose('@biomejs/biome/README.pl.md', /[\p{L} ]/gu),
  TypeScript: read('node_modules/openai/src/core/streaming.ts'),
  JSON: JSON.stringify(JSON.parse(read('node_modules/@biomejs/biome/configuration_schema.json'))),
  'base64 (generated)': createHash('shake256', { outputLength: 15_000 }).digest('base64'),
  'ids of 8 letters (generated)': Array.from({ length: 1000 }, randomId).join(' '),
  'logs (generated)': Array.from({ length: 300 }, logLine).join('\n'),
};
for (const file of process.argv.slice(2)) samples[path.basename(file)] = fs.readFileSync(file, 'utf8');

const tokenizers = {};
for (const [model, name] of Object.entries({ 'gpt-4.1': 'o200k_base', 'gpt-4': 'cl100k_base' })) {
  const encoding = getEncoding(name);
  tokenizers[model] = (text) => encoding.encode(text, [], []).length;
}
const gguf = process.env.TURNGUARD_TEST_GGUF;
if (gguf) {
  const flags = ['--model', gguf, '--stdin', '--ids', '--no-bos', '--no-escape', '--log-disable'];
  tokenizers[path.basename(gguf)] = (input) =>
    JSON.parse(execFileSync('llama-tokenize', flags, { input })).length;
}

function ratios(sample, model, count) {
  const pieces = sample.slice(0, SAMPLE_CHARS).match(new RegExp(`.{1,${PIECE_CHARS}}`, 'gsu'));
  const pairs = pieces.map((piece) => [estimateTokens(piece, { model }), count(piece)]);
  const total = (side) => pairs.reduce((sum, pair) => sum + pair[side], 0);
  const lowest = Math.min(...pairs.map(([estimate, real]) => estimate / real));
  return `${(total(0) / total(1)).toFixed(2)} (${lowest.toFixed(2)})`;
}

console.log(`| text | characters | ${Object.keys(tokenizers).join(' | ')} |`);
for (const [name, sample] of Object.entries(samples)) {
  const cells = Object.entries(tokenizers).map(([model, count]) => ratios(sample, model, count));
  console.log(`| ${name} | ${Math.min(sample.length, SAMPLE_CHARS)} | ${cells.join(' | ')} |`);
}
