// The completion cap and its retries, around a model's two calls.

import type { CapOptions, ContextUsage } from '../cap/compute.js';
import { estimateTokens } from '../cap/estimate.js';
import { type CapAttempt, CapGuard } from '../cap/guard.js';
import { plainCopy } from '../options/config.js';
import { type Model, type ModelRequest, type ReplyPart, withCalls } from './shapes.js';

/** A stream that has sent only these can start again unnoticed. */
const PREAMBLE = ['stream-start', 'response-metadata', 'raw'];

/** One run's prompt size: what the provider last measured, and an estimate of what came since. */
export class Meter {
  #sent: number | undefined;
  #before: { readonly estimate: number; readonly measured: number } | undefined;

  /** `measured` is the size of the previous step's prompt, if this step's only adds to it. */
  beginStep(measured: number | undefined): void {
    this.#before = measured && this.#sent ? { estimate: this.#sent, measured } : undefined;
    this.#sent = undefined;
  }

  usage({ prompt, tools, responseFormat }: ModelRequest): ContextUsage {
    this.#sent = estimateTokens({ prompt, tools, responseFormat });
    const added = this.#sent - (this.#before?.estimate ?? 0);
    if (!this.#before || added < 0) return { estimatedTailTokens: this.#sent };
    return { usedContextTokens: this.#before.measured, estimatedTailTokens: added };
  }
}

/** What each model's server has taught, for all the runs of one `withTurnGuard`. */
export class Caps {
  readonly #options: CapOptions;
  readonly #guards = new Map<string, { readonly limit: number | undefined; readonly guard: CapGuard }>();

  constructor(options: CapOptions) {
    const own = plainCopy('cap', options);
    this.#options = { ...own, env: own.env ?? {} };
    // Wrong options are refused now, not in the middle of a run.
    new CapGuard(this.#options);
  }

  apply(model: Model, meter: Meter): Model {
    // A provider that runs tools itself reports the sum of several prompts.
    const begin = (request: ModelRequest): CapAttempt =>
      this.#guardFor(model, request.maxOutputTokens).beginUnverified(meter.usage(request));
    return withCalls(model, {
      doGenerate: async (request) => send(begin(request), request, (it) => model.doGenerate(it)),
      async doStream(request) {
        const attempt = begin(request);
        const open = () => send(attempt, request, (it) => model.doStream(it));
        const result = await open();
        return { ...result, stream: retrying(result.stream, attempt, open) };
      },
    });
  }

  /** `limit` is the caller's `maxOutputTokens`, which is never raised. */
  #guardFor({ provider, modelId }: Model, limit: number | undefined): CapGuard {
    const key = `${provider} ${modelId}`;
    const known = this.#guards.get(key);
    if (known && known.limit === limit) return known.guard;
    const options = this.#options;
    const existingCapTokens = limit ?? options.existingCapTokens;
    const guard = new CapGuard({ ...options, model: options.model ?? modelId, existingCapTokens });
    this.#guards.set(key, { limit, guard });
    return guard;
  }
}

/** The provider package names the field, so a cure that only renames it is none. */
function cures(attempt: CapAttempt, error: unknown): boolean {
  const refused = attempt.tokens;
  return attempt.retry(error) && attempt.tokens !== refused;
}

async function send<T>(
  attempt: CapAttempt,
  request: ModelRequest,
  call: (request: ModelRequest) => PromiseLike<T>,
): Promise<T> {
  for (;;) {
    try {
      return await call({ ...request, maxOutputTokens: attempt.tokens });
    } catch (error) {
      if (!cures(attempt, error)) throw error;
    }
  }
}

/** Some servers answer 200, and refuse the cap in the stream's first event. */
function retrying(
  first: ReadableStream<ReplyPart>,
  attempt: CapAttempt,
  open: () => Promise<{ stream: ReadableStream<ReplyPart> }>,
): ReadableStream<ReplyPart> {
  let reader = first.getReader();
  let mayRetry = true;
  let isRetry = false;

  async function next(): Promise<ReplyPart | undefined> {
    const { value: part } = await reader.read();
    if (part?.type === 'stream-start' && isRetry) return next();
    if (part?.type === 'error' && mayRetry) {
      try {
        if (cures(attempt, part.error)) {
          await reader.cancel();
          reader = (await open()).stream.getReader();
          isRetry = true;
          return next();
        }
      } catch (error) {
        mayRetry = false;
        return { type: 'error', error };
      }
    }
    mayRetry &&= PREAMBLE.includes(part?.type ?? '');
    return part;
  }

  return new ReadableStream({
    async pull(controller) {
      const part = await next();
      if (part) controller.enqueue(part);
      else controller.close();
    },
    cancel: (reason) => reader.cancel(reason),
  });
}
