// The adapter for the Vercel AI SDK, versions 6 and 7.

import type { streamText, ToolSet } from 'ai' with { 'resolution-mode': 'import' };
import { ModelCall, type Run, type StepFacts } from './ai-sdk/call.js';
import { dialect } from './ai-sdk/messages.js';
import { Previews } from './ai-sdk/previews.js';
import { rule } from './ai-sdk/reply.js';
import type { Model, Settings, StepInput, StepSettings, Tool, ToolChoice } from './ai-sdk/shapes.js';
import { guardStream } from './ai-sdk/stream.js';
import { guardTool, pagingTool, RunFinder } from './ai-sdk/tools.js';
import { Caps } from './cap/caps.js';
import type { CapOptions } from './cap/compute.js';
import { Conversation } from './conversation/conversation.js';
import { Setup } from './conversation/setup.js';
import { plainCopy } from './options/config.js';
import { SAVED_OUTPUT_TOOL } from './results/saved-output.js';
import type { Stop, TurnGuardOptions } from './types.js';

export interface WithTurnGuardOptions extends Omit<TurnGuardOptions, 'concurrent'> {
  /** Turns on the completion cap and its retries, for the model in the settings. */
  readonly cap?: CapOptions | undefined;
}

type StreamSettings<Tools extends ToolSet> = Parameters<typeof streamText<Tools>>[0];

/** Types the callbacks and literals that are written in place. It refuses nothing: the AI SDK does. */
type Hints<Tools extends ToolSet> = { readonly tools?: Tools | undefined } & {
  readonly [Name in Exclude<keyof StreamSettings<ToolSet>, 'tools' | 'model' | 'output'>]?:
    | NoInfer<StreamSettings<Tools>[Name]>
    | NonNullable<unknown>
    | undefined;
};

/**
 * Returns the settings of `generateText`, `streamText` or a `ToolLoopAgent` with same-step dedup,
 * loop reminders, saved output, clearing and a last step that ends a loop. Any number of runs may share them.
 */
export function withTurnGuard<Given extends object, Tools extends ToolSet = ToolSet>(
  settings: Given & Hints<Tools>,
  options?: WithTurnGuardOptions,
): NoInfer<Given> {
  return new Adapter(options ?? {}).guard(plainCopy<object>('settings', settings)) as Given;
}

type Steps = readonly { readonly providerMetadata?: Readonly<Record<string, unknown>> | undefined }[];

/** Why the guard ended the run that gave `result`, if it did. It waits for a stream to finish. */
export async function stopOf(result: {
  readonly steps: Steps | PromiseLike<Steps>;
}): Promise<Stop | undefined> {
  const ours = (await result.steps).at(-1)?.providerMetadata?.turnguard;
  return (ours as { stop?: Stop } | undefined)?.stop;
}

const PAGER = SAVED_OUTPUT_TOOL.name;

class Adapter {
  readonly #setup: Setup;
  readonly #caps: Caps | undefined;
  readonly #finder = new RunFinder();
  readonly #runs = new WeakMap<StepInput['steps'], Run & { readonly previews: Previews }>();

  constructor(given: WithTurnGuardOptions) {
    const { cap, ...options } = plainCopy('options', given);
    this.#setup = new Setup(options, cap !== undefined);
    this.#caps = cap === undefined ? undefined : new Caps(cap, this.#setup.config);
  }

  guard(settings: Settings): Settings {
    const { tools, prepareStep, prepareCall, activeTools = settings.experimental_activeTools } = settings;
    const guarded: Settings = {
      ...settings,
      ...(tools && { tools: this.#guardTools(settings) }),
      ...(activeTools && { activeTools: this.#withPager(settings, activeTools) }),
      prepareStep: (input) => this.#prepareStep(settings, input),
    };
    if (!prepareCall) return guarded;
    // An agent's `prepareCall` may replace any of these, so it gets its own and is guarded in turn.
    return {
      ...guarded,
      prepareCall: async (call) => {
        const own = { ...call, tools, prepareStep, activeTools };
        return this.guard({ ...((await prepareCall(own)) ?? own), prepareCall: undefined });
      },
    };
  }

  #guardTools({ tools = {}, experimental_toolCallers: callers }: Settings): Record<string, Tool> {
    const all = Object.entries(tools);
    if (this.#setup.addsReaderTo(Object.keys(tools))) all.push([PAGER, pagingTool(this.#setup)]);
    // Code that calls a tool twice means it.
    const isCalledByCode = (name: string): boolean => Object.hasOwn(callers ?? {}, name);
    return Object.fromEntries(
      all.map(([name, tool]) => [name, isCalledByCode(name) ? tool : guardTool(tool, this.#finder)]),
    );
  }

  #withPager({ tools }: Settings, activeTools: readonly string[]): readonly string[] {
    return tools && this.#setup.addsReaderTo([...activeTools]) ? [...activeTools, PAGER] : activeTools;
  }

  async #prepareStep(settings: Settings, input: StepInput): Promise<StepSettings> {
    const run = this.#runs.get(input.steps) ?? {
      conversation: new Conversation(this.#setup, dialect),
      previews: new Previews(this.#setup),
      isStopped: false,
    };
    this.#runs.set(input.steps, run);
    const prepareOwn = settings.prepareStep ?? settings.experimental_prepareStep;
    const own = (await prepareOwn?.(await run.previews.show(input))) ?? {};
    const messages = own.messages ? run.previews.restore(own.messages) : input.messages;

    const model = await resolveModel(own.model ?? input.model);
    // `cap` describes one model's window and API.
    const hasCap = model.provider === input.model.provider && model.modelId === input.model.modelId;
    const forcedChoice = forced(own.toolChoice ?? settings.toolChoice);
    // The model is still made to call a tool, but the AI SDK must accept a reply whose calls are dropped.
    const mayDropCalls = forcedChoice !== undefined && run.isStopped;
    const clientTools = Object.entries(settings.tools ?? {}).flatMap(([name, tool]) =>
      tool?.execute || tool?.type === 'provider' ? [] : name,
    );
    const needsCall = forcedChoice !== undefined && !mayDropCalls;
    return {
      ...own,
      ...(own.activeTools && { activeTools: this.#withPager(settings, own.activeTools) }),
      ...(mayDropCalls && { toolChoice: 'auto' }),
      messages: this.#finder.mark(run, input, messages),
      model: guardModel(model, {
        run,
        caps: hasCap ? this.#caps : undefined,
        forcedChoice,
        needsCall,
        clientTools,
      }),
    };
  }
}

function forced(given: StepSettings['toolChoice']): ToolChoice | undefined {
  const choice = typeof given === 'string' ? { type: given } : given;
  return choice?.type === 'required' || choice?.type === 'tool' ? choice : undefined;
}

/** Only the model is given the request as it will be sent, and sees the reply before its calls run. */
function guardModel(model: Model, facts: StepFacts): Model {
  const { specificationVersion, provider, modelId, supportedUrls } = model;
  return {
    specificationVersion,
    provider,
    modelId,
    supportedUrls,
    async doGenerate(request) {
      const call = new ModelCall(model, request, facts);
      const result = await call.send((sent) => model.doGenerate(sent));
      const { revise, closing, ending } = rule(call, result.content, result);
      const added = closing ? [{ type: 'text', text: closing }] : [];
      return { ...result, ...ending, content: [...result.content.flatMap(revise), ...added] };
    },
    async doStream(request) {
      const call = new ModelCall(model, request, facts);
      const result = await call.send((sent) => model.doStream(sent));
      return { ...result, stream: guardStream(call, result.stream) };
    },
  };
}

/** `prepareStep` may name a model by its id in the default provider. */
async function resolveModel(model: Model | string): Promise<Model> {
  if (typeof model !== 'string') return model;
  const scope = globalThis as { AI_SDK_DEFAULT_PROVIDER?: unknown };
  const provider = scope.AI_SDK_DEFAULT_PROVIDER ?? (await import('ai')).gateway;
  return (provider as { languageModel(id: string): Model }).languageModel(model);
}
