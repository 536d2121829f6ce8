// Running programs in the checkout: one at a time, or as jobs side by side.

import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));
export const cores = os.availableParallelism();

const windows = process.platform === 'win32';
export const venv = path.join(root, '.venv');
export const systemPython = process.env.PYTHON ?? (windows ? 'python' : 'python3');
export const venvPython = (folder) => path.join(folder, windows ? 'Scripts/python.exe' : 'bin/python');
export const python = venvPython(venv);

// npm is a batch file on Windows.
const defaults = (program) => ({ cwd: root, shell: windows && program === 'npm' });

/** Runs a program, and ends this process if it fails. */
export function run(program, args, options = {}) {
  const { status, error, stdout } = spawnSync(program, args, {
    ...defaults(program),
    stdio: 'inherit',
    encoding: 'utf8',
    ...options,
  });
  if (error) console.error(`Could not run ${program}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
  return stdout;
}

/** Runs `job(step)`, where `await step(program, args, env)` runs a program. Says whether it passed. */
async function runJob(name, job, isAlone) {
  const output = [];
  const step = async (program, args, env) => {
    const stdio = isAlone ? 'inherit' : ['ignore', 'pipe', 'pipe'];
    const child = spawn(program, args, { ...defaults(program), stdio, env: { ...process.env, ...env } });
    for (const stream of [child.stdout, child.stderr]) stream?.on('data', (chunk) => output.push(chunk));
    const [status, signal] = await once(child, 'close');
    if (status !== 0) throw new Error(`${[program, ...args].join(' ')} ended with ${status ?? signal}`);
  };
  const start = performance.now();
  console.log(`== ${name}: started`);
  const failure = await job(step).then(() => undefined, String);
  process.stdout.write(Buffer.concat(output));
  const seconds = Math.round((performance.now() - start) / 1000);
  console.log(
    `== ${name}: ${failure ? 'FAILED' : 'passed'} in ${seconds} s${failure ? `\n${failure}` : ''}\n`,
  );
  return !failure;
}

/** Runs every job, `width` at a time in order, then ends this process if any failed. */
export async function runJobs(jobs, width = cores) {
  const waiting = Object.entries(jobs);
  const isAlone = Math.min(waiting.length, width) === 1;
  const failed = [];
  const work = async () => {
    while (waiting.length > 0) {
      const [name, job] = waiting.shift();
      if (!(await runJob(name, job, isAlone))) failed.push(name);
    }
  };
  await Promise.all(Array.from({ length: width }, work));
  if (failed.length > 0) {
    // Exiting at once could cut off output that is still on its way down a pipe.
    await new Promise((flushed) => process.stdout.write(`Failed: ${failed.join(', ')}\n`, flushed));
    process.exit(1);
  }
}

/** The jobs that `names` asks for, or all of them. `kind` is what to call one. */
export function choose(kind, jobs, names) {
  const unknown = names.find((name) => !Object.hasOwn(jobs, name));
  if (unknown !== undefined) {
    console.error(`There is no ${kind} "${unknown}". The ${kind}s are ${Object.keys(jobs).join(', ')}.`);
    process.exit(2);
  }
  return names.length === 0 ? jobs : Object.fromEntries(names.map((name) => [name, jobs[name]]));
}
