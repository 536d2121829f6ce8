import * as turnguard from 'turnguard';
import { only } from '../support.mjs';

export const estimateTokens = ({ request, ...options }) => turnguard.estimateTokens(request, options);

export const computeCompletionCap = (input) => turnguard.computeCompletionCap({ env: {}, ...input });

export function classifyProviderError(input) {
  const { error, cap } = only(input, 'error', 'cap');
  return turnguard.classifyProviderError(error, { cap });
}

export async function capGuard(input) {
  const { options, sends } = only(input, 'options', 'sends');
  const guard = new turnguard.CapGuard({ env: {}, ...options });
  const results = [];
  for (const script of sends) results.push(await send(guard, only(script, 'usage', 'errors')));
  return results;
}

export function beginUnverified(input) {
  const { options, usage } = only(input, 'options', 'usage');
  const { params, overflow } = new turnguard.CapGuard({ env: {}, ...options }).beginUnverified(usage);
  return { params, overflows: overflow !== undefined };
}

/** The server gives the script's errors in turn, and then answers. */
async function send(guard, { usage, errors }) {
  const sent = [];
  const server = async (params) => {
    if (sent.push(params) > errors.length) return 'answered';
    throw errors[sent.length - 1];
  };
  const outcome = await guard.send(usage, server).catch((error) => {
    if (error === errors[sent.length - 1]) return 'rethrown';
    if (!(error instanceof turnguard.ContextOverflowError)) throw error;
    return JSON.parse(JSON.stringify(error, ['window', 'promptTokens']));
  });
  return { sent, outcome };
}

export function repetitionWatch(text) {
  // The pieces are code units, so they part surrogate pairs.
  const verdicts = [/.+/gs, /./gs, /.{1,7}/gs].map((size) => {
    const watch = new turnguard.RepetitionWatch();
    return text.match(size).reduce((_, piece) => watch.push(piece), false);
  });
  return new Set(verdicts).size === 1 ? verdicts[0] : verdicts;
}
