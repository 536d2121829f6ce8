// The calls and results that the benchmarks use.

/** One flat string, as a tool's output is when it comes from a file or a socket. */
export const flat = (text) => Buffer.from(text).toString();
const filled = (line, chars) => flat(line.repeat(Math.ceil(chars / line.length)).slice(0, chars));

export const code = (chars) =>
  filled('  const total = rows.reduce((sum, row) => sum + row["cost"], 0);\n', chars);
export const log = (chars) => filled('2031-01-31T10:00:00Z INFO worker-3 served 214 rows in 12ms\n', chars);
export const cjk = (chars) => filled('服务器已处理请求，结果写入了缓存，没有发现任何异常情况。\n', chars);

const rows = (n) =>
  Array.from({ length: 50 }, (_, id) => ({ id: id + n, title: `task ${id}`, done: id % 2 > 0 }));

export const ARGS = {
  'one short argument': (n) => ({ path: `src/module_${n}.ts` }),
  'six short keys': (n) => ({
    pattern: `name_${n}`,
    path: 'src',
    glob: '*.ts',
    mode: 'content',
    context: 2,
    case: true,
  }),
  '50 small objects': (n) => ({ todos: rows(n) }),
  'a 2 KB edit': (n) => ({ path: `src/module_${n}.ts`, old: code(1_000), new: code(1_048) }),
  'a 100 KB write': (n) => ({ path: `src/module_${n}.ts`, content: code(100_000) }),
};

/** Different arguments of one shape, parsed as a provider's are. */
export function parsed(make, count = 64) {
  return Array.from({ length: count }, (_, n) => JSON.parse(JSON.stringify(make(n))));
}

/** One step of one call through `engine`, as agent-core's loop makes it. */
export async function step(engine, deduplicator, homedir, args, output) {
  deduplicator.beginStep();
  deduplicator.checkSameStep('call_1', 'Tool', args);
  const result = await deduplicator.finalizeResult('call_1', 'Tool', args, { output });
  const shown = await engine.budgetToolResultForModel({
    homedir,
    toolName: 'Tool',
    toolCallId: 'call_1',
    result,
  });
  deduplicator.endStep();
  return shown;
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
