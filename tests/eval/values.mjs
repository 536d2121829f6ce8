// The ids, numbers and file names that a model can only have copied from an earlier result.

/** A value that stands in more runs than this is one that a model may simply know. */
const MAX_RUNS = 20;

const WORD = /[\p{L}\p{N}]+(?:[-.@_]+[\p{L}\p{N}]+)*/gu;
const ESCAPE = /\\+(?:u([\da-fA-F]{4})|([nrt]))?/g;

/** Results hold JSON within JSON, so a value is escaped any number of times. */
export function unescaped(text) {
  return text.replace(ESCAPE, (_, code, space) => {
    if (code) return String.fromCharCode(Number.parseInt(code, 16));
    return space ? ' ' : '';
  });
}

export function valuesIn(text) {
  const isValue = (word) => (/\d/.test(word) && word.length >= 4) || (/[.@_]/.test(word) && word.length >= 6);
  return (unescaped(text).match(WORD) ?? []).filter((word) => word.length <= 120 && isValue(word));
}

export const argumentValues = (step) => step.flatMap(({ args }) => valuesIn(JSON.stringify(args ?? '')));
export const resultValues = (step) => step.flatMap(({ output }) => valuesIn(output));

export function commonValues(runs) {
  const counts = new Map();
  for (const { turns } of runs) {
    const values = turns.flat().flatMap((step) => [argumentValues(step), resultValues(step)].flat());
    for (const value of new Set(values)) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  return new Set([...counts.keys()].filter((value) => counts.get(value) > MAX_RUNS));
}
