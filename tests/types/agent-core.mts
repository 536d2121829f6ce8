// Compiled, never run: shapes like agent-core's go in and come out with no cast.

import * as v2 from 'turnguard/agent-core-v2';
import {
  applyCompletionBudget,
  type CompletionBudgetConfig,
  computeCompletionBudgetCap,
  resolveCompletionBudget,
} from 'turnguard/completion-budget';
import { __testing, ToolCallDeduplicator } from 'turnguard/tool-dedup';
import { budgetToolResultForModel } from 'turnguard/tool-result-budget';

interface TextPart {
  type: 'text';
  text: string;
}
interface ImagePart {
  type: 'image_url';
  imageUrl: { url: string };
}
interface Outcome {
  readonly output: string | (TextPart | ImagePart)[];
  readonly stopTurn?: boolean | undefined;
  readonly truncated?: boolean | undefined;
  readonly note?: string;
  readonly spill?: { readonly outputPath?: string; readonly totalChars?: number; readonly suffix?: string };
  readonly spillExempt?: true;
}
interface Success extends Outcome {
  readonly isError?: false | undefined;
}
interface Failure extends Outcome {
  readonly isError: true;
}
type Result = Success | Failure;

interface Trace {
  readonly traceId: string | undefined;
}
interface Call {
  readonly id: string;
  readonly name: string;
  readonly arguments: string | null;
}
type Properties = Readonly<Record<string, string | number | boolean | null | undefined>>;

interface Provider {
  readonly name: string;
  readonly modelName: string;
  generate(prompt: string): Promise<string>;
  withMaxCompletionTokens?(
    tokens: number,
    options?: { readonly usedContextTokens?: number; readonly maxContextTokens?: number },
  ): Provider;
}
interface Capability {
  readonly max_context_tokens: number;
  readonly tool_use: boolean;
}

declare const call: Call;
declare const result: Result;
declare const capability: Capability | undefined;
declare const maybe: number | undefined;

export async function results(
  telemetry: { track(event: string, properties?: Properties): void } | undefined,
  trace: Trace | undefined,
  homedir: string | undefined,
): Promise<Result> {
  const deduper = new ToolCallDeduplicator({ telemetry });
  deduper.beginStep(trace);
  const placeholder: Result | null = deduper.checkSameStep(call.id, call.name, {});
  deduper.registerSkipped(call.id, call.name, {}, call.arguments);
  const final: Result = await deduper.finalizeResult(call.id, call.name, {}, placeholder ?? result);
  // @ts-expect-error A result has an output.
  await deduper.finalizeResult(call.id, call.name, {}, { text: __testing.makeReminderText2(5) });
  return budgetToolResultForModel({ homedir, toolName: call.name, toolCallId: call.id, result: final });
}

export function cap(provider: Provider, env: Record<string, string | undefined>): [Provider, number?] {
  const budget: CompletionBudgetConfig | undefined = resolveCompletionBudget({
    maxOutputSize: maybe,
    reservedContextSize: maybe,
    env,
  });
  const capped = applyCompletionBudget({ provider, budget, capability, usedContextTokens: maybe });
  // @ts-expect-error The provider keeps its type.
  capped.missing();
  return [capped, computeCompletionBudgetCap({ budget: { fallback: 1 }, capability }) ?? 0];
}

interface Hook<Context> {
  register(
    id: string,
    handler: (context: Context, next: (context?: Context) => Promise<void>) => void | Promise<void>,
  ): { dispose(): void };
}
interface Execution {
  readonly toolCall: Call;
  readonly args: unknown;
  readonly trace?: Trace;
}
interface Loop {
  readonly hooks: {
    readonly onWillBeginStep: Hook<{ readonly turnId: number; readonly step: number }>;
    readonly onDidFinishStep: Hook<{ readonly turnId: number }>;
  };
}
interface Executor {
  readonly onBeforeExecuteTool: (
    listener: (event: Execution & { veto(result: Result): void }) => unknown,
  ) => object;
  recordDupType(id: string, kind: 'same_step' | 'cross_step'): void;
  readonly hooks: { readonly onDidExecuteTool: Hook<Execution & { result: Result; stopTurn?: boolean }> };
}

export function services(
  loop: Loop,
  toolExecutor: Executor,
  telemetry: { track2(event: string, properties?: Properties): void },
): Promise<Result> {
  v2.installToolDedupe({ loop, toolExecutor, telemetry, policy: 'progress' });
  return v2.truncateForModel({ toolName: call.name, toolCallId: call.id, result, outputDir: 'results' });
}

export function params(model: {
  readonly protocol: 'openai';
  readonly providerType?: string;
  readonly name: string;
}): {
  readonly maxCompletionTokens?: number;
  readonly usedContextTokens?: number;
} {
  const budget = v2.resolveCompletionBudget({ maxOutputSize: maybe, maxCompletionTokensCap: maybe });
  return { ...v2.completionBudgetParams({ model, budget, capability, usedContextTokens: maybe }) };
}

export function currentServices(
  loop: Loop & {
    notify(note?: {
      readonly message?: { readonly role: 'user' };
      readonly bypassMaxSteps?: boolean;
      readonly onConsume?: () => void;
      readonly onDrop?: () => void;
    }): { drop(): void };
  },
  toolExecutor: Executor,
  telemetry: { track2(event: string, properties?: Properties): void },
  bootstrap: { readonly homeDir: string; getEnv(name: string): string | undefined },
): void {
  v2.installToolDedupe({ telemetry, loop, toolExecutor, states: new Map(), bootstrap, eventBus: {} });
}

/** What the host's own tests read and call. */
export const inHostTests: (number | boolean | undefined)[] = [
  resolveCompletionBudget({ env: {} })?.fallback,
  new ToolCallDeduplicator().checkSameStep(call.id, call.name, {})?.isError,
  v2.resolveCompletionBudget({})?.fallback,
  v2.computeCompletionBudgetCap({ budget: { fallback: 300 }, capability }),
  v2.completionBudgetParams({ budget: { hardCap: 8192 }, capability })?.usedContextTokens,
];
