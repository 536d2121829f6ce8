// Times classifyProviderError on messages made to be slow, at sizes up to its bound and past it.
// Linear time shows as a steady figure along each row.

import { classifyProviderError } from 'turnguard';

const KIB = [1, 4, 16, 64, 1024];
const PIECES = [
  'max_tokens ',
  'prompt is the ',
  'exceeds ',
  '1',
  '1,000',
  '\\',
  '( ',
  'context length is ',
  '"input": ',
  '上下文',
];

function milliseconds(message) {
  const start = performance.now();
  classifyProviderError(message);
  return performance.now() - start;
}

const best = (message) => Math.min(...Array.from({ length: 7 }, () => milliseconds(message)));
const typical =
  'Maximum context length is 9000 tokens; you requested 9500 (5500 in the messages, 4000 in the completion).';
console.log(
  `first call ${milliseconds(typical).toFixed(1)} ms, later calls ${(best(typical) * 1000).toFixed(0)} µs`,
);

console.log('µs per KiB, by message size:');
const row = (piece) =>
  KIB.map((kib) => {
    const message = piece.repeat((kib * 1024) / Buffer.byteLength(piece));
    return [`${kib} KiB`, Math.round((best(message) * 1000) / kib)];
  });
console.table(Object.fromEntries(PIECES.map((piece) => [piece, Object.fromEntries(row(piece))])));
