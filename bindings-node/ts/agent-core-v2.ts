// Replaces the logic of agent-core-v2's dedupe, truncation and completion-budget services.

import { argsHash } from './agent-core/args-hash.js';
import { type BudgetInput, isShort, previewFor } from './agent-core/budget.js';
import { HostRepeats, type Repeat, skippedArgs } from './agent-core/repeats.js';
import type { HostResult, Placeholder, RepeatProperties, Trace } from './agent-core/shapes.js';
import { plainCopy } from './options/config.js';
import type { TurnGuardOptions } from './types.js';

export * from './agent-core/completion-budget-v2.js';

const HOOK_NAME = 'toolDedupe';

interface Hook<Context> {
  register(name: string, handler: (context: Context, next: () => Promise<void>) => Promise<void>): unknown;
}

interface Execution {
  readonly toolCall: {
    readonly id: string;
    readonly name: string;
    readonly arguments?: string | null | undefined;
  };
  readonly args: unknown;
  readonly trace?: Trace | undefined;
}

type DuplicateKind = 'same_step' | 'cross_step';

type DetectedProperties = {
  turn_id: number | undefined;
  step_no: number;
  tool_call_id: string;
  tool_name: string;
  dup_type: DuplicateKind;
  args_hash: string;
  trace_id: string | undefined;
};

export interface ToolDedupeServices extends TurnGuardOptions {
  readonly loop: {
    readonly hooks: {
      readonly onWillBeginStep: Hook<{
        readonly turnId?: number | undefined;
        readonly step?: number | undefined;
      }>;
      readonly onDidFinishStep: Hook<unknown>;
    };
  };
  readonly toolExecutor: {
    onBeforeExecuteTool(listener: (event: Execution & { veto(result: Placeholder): void }) => void): unknown;
    recordDupType(toolCallId: string, kind: DuplicateKind): void;
    readonly hooks: {
      readonly onDidExecuteTool: Hook<Execution & { result: HostResult; stopTurn?: boolean | undefined }>;
    };
  };
  readonly telemetry: {
    track2(event: 'tool_call_dedup_detected', properties: DetectedProperties): unknown;
    track2(
      event: 'tool_call_repeat',
      properties: RepeatProperties & { turn_id: number | undefined },
    ): unknown;
  };
}

/** Registers the hooks of the host's dedupe service. Any other field is a `TurnGuard` option. */
export function installToolDedupe(services: ToolDedupeServices): void {
  const { loop, toolExecutor, telemetry, ...options } = plainCopy('services', services);
  const repeats = new HostRepeats(options);
  let turnId: number | undefined;
  let stepNumber = 0;

  const check = ({ toolCall: { id, name }, trace }: Execution, args: unknown): Placeholder | null => {
    const placeholder = repeats.check(id, name, args);
    const kind = repeats.duplicateKind();
    if (!kind) return placeholder;
    toolExecutor.recordDupType(id, kind);
    telemetry.track2('tool_call_dedup_detected', {
      turn_id: turnId,
      step_no: stepNumber,
      tool_call_id: id,
      tool_name: name,
      dup_type: kind,
      args_hash: argsHash(args),
      trace_id: trace?.traceId,
    });
    return placeholder;
  };

  loop.hooks.onWillBeginStep.register(HOOK_NAME, async (context, next) => {
    if (context.turnId !== undefined && context.turnId !== turnId) {
      turnId = context.turnId;
      repeats.beginTurn();
    }
    stepNumber = context.step ?? stepNumber;
    repeats.beginStep();
    await next();
  });
  loop.hooks.onDidFinishStep.register(HOOK_NAME, async (_context, next) => {
    repeats.endStep();
    await next();
  });
  toolExecutor.onBeforeExecuteTool((event) => {
    const placeholder = check(event, event.args);
    if (placeholder) event.veto(placeholder);
  });
  toolExecutor.hooks.onDidExecuteTool.register(HOOK_NAME, async (context, next) => {
    const { id, name, arguments: raw } = context.toolCall;
    if (!repeats.has(id)) check(context, skippedArgs(context.args, raw));
    const report = (repeat: Repeat): unknown =>
      telemetry.track2('tool_call_repeat', { turn_id: turnId, ...repeat, trace_id: context.trace?.traceId });
    context.result = await repeats.finalize(id, name, context.result, report);
    if (context.result.stopTurn === true) context.stopTurn = true;
    await next();
  });
}

/** Saves oversized text in `outputDir`, and gives the model a preview, marked `truncated`. */
export async function truncateForModel<Result extends HostResult>(
  input: BudgetInput<Result> & { readonly outputDir: string | undefined },
): Promise<Result> {
  const { outputDir, result } = input;
  if (isShort(result) || typeof outputDir !== 'string') return result;
  const output = await previewFor(input, outputDir);
  return output === undefined ? result : { ...result, output, truncated: true };
}
