// The adapter for the Vercel AI SDK, versions 6 and 7.

import type { streamText, ToolSet } from 'ai' with { 'resolution-mode': 'import' };
import { generate, ModelCall, type Run, type StepInfo } from './ai-sdk/call.js';
import { Conversation } from './ai-sdk/conversation.js';
import { markMissingResults } from './ai-sdk/messages.js';
import { Previews } from './ai-sdk/previews.js';
import type {
  Execution,
  Model,
  Settings,
  StepInput,
  StepSettings,
  Tool,
  ToolChoice,
} from './ai-sdk/shapes.js';
import { stream } from './ai-sdk/stream.js';
import { guardTool, pagingTool, RunFinder } from './ai-sdk/tools.js';
import { type CapOptions, capOptionsJson } from './cap/compute.js';
import { checked } from './errors.js';
import { type AdapterSetup, native } from './native/index.js';
import { type Config, configure, plainCopy } from './options/config.js';
import { readPage, SAVED_OUTPUT_TOOL } from './results/saved-output.js';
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

/** After `maxSteps` come the last step, and one more for a model that could not be kept from calling. */
const STEPS_TO_END = 2;

class Adapter {
  readonly #options: TurnGuardOptions;
  readonly #config: Config;
  readonly #setup: AdapterSetup;
  readonly #finder = new RunFinder<Run & { readonly previews: Previews }>();
  readonly #runs = new WeakMap<StepInput['steps'], Run & { readonly previews: Previews }>();

  constructor(given: WithTurnGuardOptions) {
    const { cap, ...options } = plainCopy('options', given);
    const own = cap === undefined ? undefined : plainCopy('cap', cap);
    this.#options = options;
    this.#config = configure(options);
    const capJson = own && capOptionsJson({ ...own, env: own.env ?? {} });
    this.#setup = checked(() => new native.AdapterSetup(this.#config.settings, capJson));
  }

  guard(settings: Settings): Settings {
    const { tools, prepareStep, prepareCall, activeTools = settings.experimental_activeTools } = settings;
    const { maxSteps, observe } = this.#options;
    const guarded: Settings = {
      ...settings,
      ...(maxSteps &&
        !observe && {
          stopWhen: settings.stopWhen ?? (({ steps }) => steps.length >= maxSteps + STEPS_TO_END),
        }),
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
    if (this.#setup.addsReaderTo(Object.keys(tools))) all.push([PAGER, pagingTool(this.#readSavedOutput)]);
    // Code that calls a tool twice means it.
    const isCalledByCode = (name: string): boolean => Object.hasOwn(callers ?? {}, name);
    return Object.fromEntries(
      all.map(([name, tool]) => [name, isCalledByCode(name) ? tool : guardTool(tool, this.#finder)]),
    );
  }

  /** From the history if it holds the output, and otherwise from `load` or a file. */
  readonly #readSavedOutput = async (args: unknown, { messages }: Execution): Promise<string> => {
    const run = this.#finder.find(messages);
    for (const conversation of run ? [run.conversation, ...run.previews.conversations] : []) {
      const page = await conversation.readSavedOutput(args);
      if (page !== null) return page;
    }
    return readPage(this.#config, args);
  };

  #withPager({ tools }: Settings, activeTools: readonly string[]): readonly string[] {
    return tools && this.#setup.addsReaderTo([...activeTools]) ? [...activeTools, PAGER] : activeTools;
  }

  async #prepareStep(settings: Settings, input: StepInput): Promise<StepSettings> {
    const run = this.#runs.get(input.steps) ?? {
      conversation: new Conversation(this.#setup, this.#config),
      previews: new Previews(this.#setup, this.#config, {
        model: input.model.modelId,
        tools: Object.keys(this.#guardTools(settings)).map((name) => ({ name })),
      }),
      isStopped: false,
    };
    this.#runs.set(input.steps, run);
    const prepareOwn = settings.prepareStep ?? settings.experimental_prepareStep;
    const own = (await prepareOwn?.(await run.previews.show(input))) ?? {};
    const messages = own.messages ? run.previews.restore(own.messages) : input.messages;

    const model = await resolveModel(own.model ?? input.model);
    const isOtherModel = model.provider !== input.model.provider || model.modelId !== input.model.modelId;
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
      messages: this.#finder.mark(
        run,
        input,
        this.#options.observe ? messages : markMissingResults(messages),
      ),
      model: guardModel(model, {
        run,
        isOtherModel,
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
function guardModel(model: Model, info: StepInfo): Model {
  const { specificationVersion, provider, modelId, supportedUrls } = model;
  return {
    specificationVersion,
    provider,
    modelId,
    supportedUrls,
    doGenerate: async (request) => generate(await ModelCall.begin(model, request, info)),
    doStream: async (request) => stream(await ModelCall.begin(model, request, info)),
  };
}

/** `prepareStep` may name a model by its id in the default provider. */
async function resolveModel(model: Model | string): Promise<Model> {
  if (typeof model !== 'string') return model;
  const scope = globalThis as { AI_SDK_DEFAULT_PROVIDER?: unknown };
  const provider = scope.AI_SDK_DEFAULT_PROVIDER ?? (await import('ai')).gateway;
  return (provider as { languageModel(id: string): Model }).languageModel(model);
}
