// The adapter for the Vercel AI SDK, versions 6 and 7.

import type { streamText, ToolSet } from 'ai' with { 'resolution-mode': 'import' };
import { Caps, Meter } from './ai-sdk/cap.js';
import { forLastStep } from './ai-sdk/last-step.js';
import type { Model, PrepareStep, Settings, StepInput, StepSettings, Tool } from './ai-sdk/shapes.js';
import { guardTool, pagingTool, StepFinder } from './ai-sdk/tools.js';
import { Transcript } from './ai-sdk/transcript.js';
import type { CapOptions } from './cap/compute.js';
import { configure, emit, plainCopy } from './options/config.js';
import { SAVED_OUTPUT_TOOL } from './results/saved-output.js';
import type { TurnGuardEvent, TurnGuardOptions } from './types.js';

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
 * loop reminders, saved output and a last step without tools. Any number of runs may share them.
 */
export function withTurnGuard<Given extends object, Tools extends ToolSet = ToolSet>(
  settings: Given & Hints<Tools>,
  options?: WithTurnGuardOptions,
): NoInfer<Given> {
  return new Adapter(options ?? {}).guard(plainCopy<object>('settings', settings)) as Given;
}

const PAGER = SAVED_OUTPUT_TOOL.name;

class Adapter {
  readonly #options: TurnGuardOptions;
  readonly #report: (event: TurnGuardEvent) => void;
  readonly #pager: Tool | undefined;
  readonly #caps: Caps | undefined;
  readonly #finder = new StepFinder();
  readonly #runs = new WeakMap<StepInput['steps'], { transcript: Transcript; meter: Meter }>();

  constructor(given: WithTurnGuardOptions) {
    const { cap, ...options } = plainCopy('options', given);
    const config = configure(options);
    this.#report = (event) => emit(config, event);
    this.#caps = cap === undefined ? undefined : new Caps(cap);
    // The paging tool reads only turnguard's own folder.
    const pages = (options.readTool ?? SAVED_OUTPUT_TOOL.readTool).name === PAGER && !options.store;
    const tools = { [PAGER]: { readOnly: true }, ...options.tools };
    this.#options = pages ? { ...options, readTool: SAVED_OUTPUT_TOOL.readTool, tools } : options;
    this.#pager = pages ? pagingTool(this.#options) : undefined;
  }

  guard(settings: Settings): Settings {
    const { tools, prepareStep, prepareCall, activeTools = settings.experimental_activeTools } = settings;
    const guarded: Settings = {
      ...settings,
      ...(tools && { tools: this.#guardTools(settings) }),
      ...(activeTools && { activeTools: this.#withPager(activeTools) }),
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
    if (this.#pager && all.length > 0 && !tools[PAGER]) all.push([PAGER, this.#pager]);
    // Code that calls a tool twice means it.
    const isCalledByCode = (name: string): boolean => Object.hasOwn(callers ?? {}, name);
    return Object.fromEntries(
      all.map(([name, tool]) => [name, isCalledByCode(name) ? tool : guardTool(name, tool, this.#finder)]),
    );
  }

  #withPager(activeTools: readonly string[]): readonly string[] {
    const lacksPager = this.#pager && activeTools.length > 0 && !activeTools.includes(PAGER);
    return lacksPager ? [...activeTools, PAGER] : activeTools;
  }

  async #prepareStep(settings: Settings, input: StepInput): Promise<StepSettings> {
    const run = this.#runs.get(input.steps) ?? {
      transcript: new Transcript(this.#options, this.#report),
      meter: new Meter(),
    };
    this.#runs.set(input.steps, run);
    const { transcript, meter } = run;

    const shown = await transcript.advance(input);
    const prepareOwn: PrepareStep | undefined = settings.prepareStep ?? settings.experimental_prepareStep;
    const own = (await prepareOwn?.(shown)) ?? {};
    const messages = this.#finder.mark(transcript.openStep(), input, own.messages ?? shown.messages);
    transcript.keep(messages);
    const step: StepSettings = { ...own, messages };
    if (own.activeTools) step.activeTools = this.#withPager(own.activeTools);
    if (!this.#caps && !transcript.stopped) return step;

    let model = await resolveModel(own.model ?? input.model);
    const isRewritten = own.messages !== undefined && own.messages !== shown.messages;
    meter.beginStep(isRewritten ? undefined : input.steps.at(-1)?.usage.inputTokens);
    // `cap` describes one model's window and API.
    if (this.#caps && model.provider === input.model.provider && model.modelId === input.model.modelId) {
      model = this.#caps.apply(model, meter);
    }
    if (!transcript.stopped) return { ...step, model };
    const activeTools = answerTools(settings, own).filter((name) => !transcript.wasCalledThisTurn(name));
    return { ...step, model: forLastStep(model, activeTools), activeTools, toolChoice: 'auto' };
  }
}

/** Where every step must call a tool, the model answers by calling one that has no `execute`. */
function answerTools(settings: Settings, own: StepSettings): string[] {
  if ((own.toolChoice ?? settings.toolChoice) !== 'required') return [];
  const active = own.activeTools ?? settings.activeTools;
  return Object.entries(settings.tools ?? {})
    .filter(([name, tool]) => !tool.execute && tool.type !== 'provider' && (active?.includes(name) ?? true))
    .map(([name]) => name);
}

/** `prepareStep` may name a model by its id in the default provider. */
async function resolveModel(model: Model | string): Promise<Model> {
  if (typeof model !== 'string') return model;
  const scope = globalThis as { AI_SDK_DEFAULT_PROVIDER?: unknown };
  const provider = scope.AI_SDK_DEFAULT_PROVIDER ?? (await import('ai')).gateway;
  return (provider as { languageModel(id: string): Model }).languageModel(model);
}
