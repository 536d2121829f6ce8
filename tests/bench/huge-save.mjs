// Saves 100M characters with the engine named on the command line, in a process of its own, and
// prints the longest stall of the event loop and the growth of peak memory.

import { loadHost } from '../host/host.mjs';
import { log, step } from './workloads.mjs';

const [name, homedir] = process.argv.slice(2);
const engine =
  name === 'host'
    ? loadHost()
    : { ...(await import('turnguard/tool-dedup')), ...(await import('turnguard/tool-result-budget')) };
const output = log(100e6);
globalThis.gc();
await new Promise((resolve) => setTimeout(resolve, 200));

const before = process.memoryUsage.rss();
let [stall, peak, last] = [0, before, performance.now()];
function sample() {
  stall = Math.max(stall, performance.now() - last);
  peak = Math.max(peak, process.memoryUsage.rss());
  last = performance.now();
}
const timer = setInterval(sample, 1);
await step(engine, new engine.ToolCallDeduplicator(), homedir, {}, output);
sample();
clearInterval(timer);
console.log(JSON.stringify({ stall, megabytes: (peak - before) / 1e6 }));
