// A scripted model reads one log again and again. This prints what it is sent at each step, and then
// the completion cap for each provider. `npm run demo -- FILE` reads a file of your own.

import fs from 'node:fs';
import { computeCompletionCap, TurnGuard } from 'turnguard';

const MODELS = {
  openai: 'gpt-5',
  'openai-responses': 'gpt-5',
  anthropic: 'claude-sonnet-4-5',
  'google-genai': 'gemini-2.5-pro',
  kimi: 'kimi-k2',
  'kimi-responses': 'kimi-k2',
};

const WHY = {
  unset: 'the API needs none, so none is guessed',
  ceiling: "the API needs one: the model's own limit",
  room: 'what is left of the window',
};

function sampleLog() {
  const lines = Array.from({ length: 5499 }, (_, index) => {
    const job = String(index + 1).padStart(5, '0');
    return `INFO  worker-${index % 8} job ${job} copied ${100 + (index % 900)} rows from orders to warehouse.orders_daily ok\n`;
  });
  return `${lines.join('')}ERROR worker-3 job 05500 failed: no space left on device\n`;
}

function readLog(file) {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(fs.readFileSync(file));
  } catch (error) {
    console.error(`Cannot read ${file} as UTF-8 text: ${error.message}`);
    process.exit(1);
  }
}

const quote = (text) => console.log(`${text.replace(/^/gm, '  | ')}\n`);

async function showTurn(path, log) {
  console.log(`The model keeps calling Read on ${path} (${log.length} characters).\n`);
  const guard = new TurnGuard();
  let shownLevel;
  for (let step = 1; !guard.stopped; step++) {
    const call = { id: `call_${step}`, name: 'Read', args: { path } };
    const { results, stopTurn } = await guard.runStep([call], () => log);
    const [{ result, reminder, saved }] = results;

    const sent = [saved ? 'a preview' : 'the whole file'];
    if (reminder) sent.unshift(`reminder ${reminder.level}`);
    const ending = stopTurn ? '; the turn stops' : '';
    console.log(`Step ${step}: ${sent.join(' and ')}, ${result.output.length} characters${ending}`);

    // Only what is new is quoted: the first result, then the top of each with a firmer reminder.
    if (step === 1) quote(result.output.replaceAll('\r\n', '\n'));
    else if (reminder?.level !== shownLevel) quote(`${result.output.slice(0, reminder.text.length)}\n...`);
    shownLevel = reminder?.level;
  }
}

function showCaps(title, settings) {
  console.log(`\n${title}`);
  for (const [provider, model] of Object.entries(MODELS)) {
    const usage = { maxContextTokens: 200_000, usedContextTokens: 120_000 };
    const cap = computeCompletionCap({ provider, model, ...usage, ...settings, env: {} });
    const sent = cap.field ? `${cap.field}=${cap.tokens}` : 'no cap';
    console.log(`  ${provider.padEnd(18)}${sent.padEnd(29)}${cap.reason}: ${WHY[cap.reason]}`);
  }
}

const [file, ...others] = process.argv.slice(2);
if (others.length > 0) {
  console.error('The demo reads one file. Quote a path that has spaces.');
  process.exit(2);
}
await showTurn(file ?? 'app.log', file === undefined ? sampleLog() : readLog(file));
showCaps('The cap, with 120000 of 200000 tokens used and no limit configured:', {});
showCaps('With a limit of 100000 configured:', { maxCompletionTokens: 100_000 });
