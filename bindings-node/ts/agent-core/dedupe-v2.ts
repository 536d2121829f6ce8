// Replaces the logic of agent-core-v2's dedupe service.

import { constants, native } from '../native/index.js';
import { plainCopy } from '../options/config.js';
import { argsHash, canonicalArgs } from './canonical-args.js';
import { hostConfig } from './defaults.js';
import { HostRepeats, type Repeat, skippedArgs } from './repeats.js';
import type { Execution, ToolDedupeServices } from './services-v2.js';
import type { HostResult, Placeholder } from './shapes.js';

const HOOK_NAME = 'toolDedupe';
const { answerStepText, breakerEnvVar, stopReason } = constants.agentCore;
const BREAKER_STOP = { stopTurn: true, stopTurnReason: stopReason };
const REFUSED_IN_ANSWER_STEP = { output: answerStepText, isError: true, ...BREAKER_STOP } as const;

/** Registers the hooks of the host's dedupe service. Any other field is a `TurnGuard` option. */
export function installToolDedupe(services: ToolDedupeServices): void {
  const { loop, toolExecutor, telemetry, bootstrap, states, eventBus, ...options } = plainCopy(
    'services',
    services,
  );
  const config = hostConfig(options);
  const switched = (): string | undefined =>
    bootstrap ? bootstrap.getEnv(breakerEnvVar) : process.env[breakerEnvVar];
  const repeats = loop.notify
    ? new HostRepeats({ ...config, settings: native.withBreaker(config.settings, switched()) }, BREAKER_STOP)
    : new HostRepeats(config);
  let breaker = loop.notify && new native.Breaker();
  let turnId: number | undefined;
  let stepNumber = 0;

  function track(event: string, properties: object): void {
    const open = telemetry as { track2(event: string, properties: object): unknown };
    open.track2(event, { turn_id: turnId, ...properties });
  }

  function check({ toolCall: { id, name }, trace }: Execution, args: unknown): Placeholder | null {
    const trackCall = (event: string, properties: object): void =>
      track(event, {
        step_no: stepNumber,
        tool_call_id: id,
        tool_name: name,
        ...properties,
        args_hash: argsHash(args),
        trace_id: trace?.traceId,
      });
    const placeholder = repeats.check(id, name, args);
    const inTurn = breaker?.countCall(`${name} ${canonicalArgs(args)}`, stepNumber);
    if (inTurn) trackCall('tool_call_turn_repeat', { turn_repeat_count: inTurn });
    const kind = repeats.duplicateKind();
    if (kind) {
      toolExecutor.recordDupType(id, kind);
      trackCall('tool_call_dedup_detected', { dup_type: kind });
    }
    return placeholder;
  }

  function finalize({ toolCall, args, trace, result }: Execution & { result: HostResult }) {
    const { id, name } = toolCall;
    if (!repeats.has(id)) check({ toolCall, args, trace }, skippedArgs(args, toolCall.arguments));
    return repeats.finalize(id, name, result, (repeat: Repeat) => {
      if (repeat.action === 'stop') breaker?.stop();
      track('tool_call_repeat', { ...repeat, trace_id: trace?.traceId });
    });
  }

  function settleAnswerStep(): void {
    // The loop's reply is for this turn's breaker, even if it comes when the next has begun.
    const own = breaker;
    const outcome = own?.endAnswer();
    if (outcome) track('tool_call_repeat_handoff', { outcome });
    if (!own?.asksForAnswer()) return;
    loop.notify?.({
      bypassMaxSteps: true,
      onConsume: () => own.loopReplied(true),
      onDrop: () => own.loopReplied(false),
    });
  }

  loop.hooks.onWillBeginStep.register(HOOK_NAME, async (context, next) => {
    if (context.turnId !== undefined && context.turnId !== turnId) {
      turnId = context.turnId;
      repeats.beginTurn();
      breaker &&= new native.Breaker();
    }
    stepNumber = context.step ?? stepNumber;
    repeats.beginStep();
    breaker?.beginStep();
    await next();
  });
  loop.hooks.onDidFinishStep.register(HOOK_NAME, async (_context, next) => {
    repeats.endStep();
    settleAnswerStep();
    await next();
  });
  toolExecutor.onBeforeExecuteTool((event) => {
    const placeholder = breaker?.refusesCall() ? REFUSED_IN_ANSWER_STEP : check(event, event.args);
    if (placeholder) event.veto(placeholder);
  });
  toolExecutor.hooks.onDidExecuteTool.register(HOOK_NAME, async (context, next) => {
    context.result = breaker?.refusesCall() ? REFUSED_IN_ANSWER_STEP : await finalize(context);
    if (context.result.stopTurn === true) context.stopTurn = true;
    await next();
  });
}
