import { TurnGuardError, wrongType } from '../errors.js';
import { constants, type Plan } from '../native/index.js';
import { type Config, configure, describe, requireString } from '../options/config.js';
import { Returned } from '../results/returned.js';
import type { Decision, Finalized, StepResult, ToolCall, ToolResult, TurnGuardOptions } from '../types.js';
import { conclude, shorten } from './finalize.js';
import { type Action, Planner } from './planner.js';

/** For a host to end the turn with, when the model still calls tools after the stop. */
export const STOPPED_TEXT: string = constants.stoppedText;

/** A call of the open step. */
interface Entry {
  readonly call: ToolCall;
  readonly action: Action;
  shortened: Promise<Finalized> | undefined;
}

/** Guards one turn: the steps between two user messages. */
export class TurnGuard {
  readonly #config: Config;
  #planner: Planner;
  #step: Entry[] = [];
  /** Set while a very long result is being digested, since later ones are judged after it. */
  #backlog: Promise<unknown> | undefined;

  constructor(options?: TurnGuardOptions) {
    this.#config = configure(options);
    this.#planner = new Planner(this.#config);
  }

  /** The guard of which `snapshot()` gave `snapshot`. Options are not part of a snapshot. */
  static restore(snapshot: string, options?: TurnGuardOptions): TurnGuard {
    const guard = new TurnGuard(options);
    guard.#planner = new Planner(guard.#config, requireString('snapshot', snapshot));
    return guard;
  }

  /** The turn's counts and hashes as JSON, taken between steps. It holds no tool text. */
  snapshot(): string {
    return this.#planner.snapshot();
  }

  /** Whether the turn has been stopped. Further calls are refused. */
  get stopped(): boolean {
    return this.#planner.stopped();
  }

  /** Says that the model can no longer see the results so far, as after a compaction. */
  forget(): void {
    this.#planner.forget();
  }

  /**
   * Runs those of a step's calls that need running, and finalizes them all. A tool that throws
   * gets an error result, except that an `AbortError` ends the step and is rethrown.
   */
  async runStep<Call extends ToolCall>(
    calls: readonly Call[],
    execute: (call: Call) => unknown,
  ): Promise<StepResult> {
    if (!Array.isArray(calls)) throw wrongType('calls', 'an array', calls);
    if (typeof execute !== 'function') throw wrongType('execute', 'a function', execute);
    const config = this.#config;
    const given: Call[] = [...calls];
    const returns: (Returned | undefined)[] = [];
    this.beginStep();
    const step = this.#step;
    try {
      for (const call of given) this.#check(call);
      const running: Promise<unknown>[] = [];
      for (let index = 0; index < given.length; index++) {
        this.#requireCurrent(step, given.length);
        if (step[index]?.action !== 'run') continue;
        const pending = runTool(config, execute, given[index] as Call, returns, index);
        if (pending && config.concurrent) running.push(pending);
        else if (pending) await pending;
      }
      if (running.length > 0) await Promise.all(running);
      this.#requireCurrent(step, given.length);
    } catch (error) {
      if (this.#step === step) this.endStep();
      throw error;
    }

    const plans = this.#planner.planStep(step.length, returns);
    const stopTurn = this.stopped || returns.some((returned) => returned?.stopTurn);
    const results: Finalized[] = [];
    for (const [index, plan] of plans.entries()) {
      results.push(await this.#carryOut(step, index, returns[index], plan));
    }
    return { results, stopTurn };
  }

  /** Opens a step, and abandons any that is open. */
  beginStep(): void {
    this.#planner.beginStep();
    this.#step = [];
    this.#backlog = undefined;
  }

  /** Adds a call to the step, and says whether to run it. */
  checkToolCall(call: ToolCall): Decision {
    const action = this.#check(call);
    if (typeof action === 'string') return { action };
    return { action: 'reuse', originalId: (this.#step[action] as Entry).call.id };
  }

  /** Finalizes the step's next call, which must have this `id`. Only one that ran has a `result`. */
  async finalizeToolResult(id: string, result?: ToolResult | string): Promise<Finalized> {
    requireString('id', id);
    const given = result === undefined ? undefined : Returned.fromCaller(result);
    const step = this.#step;
    const index = this.#planner.claim(id, given !== undefined);
    const returned = step[index]?.action === 'run' ? given : undefined;

    const digesting = returned?.prepare(this.#config);
    if (digesting || this.#backlog) {
      const backlog = Promise.all([this.#backlog, digesting]);
      this.#backlog = backlog;
      await backlog;
      if (this.#backlog === backlog) this.#backlog = undefined;
      this.#requireCurrent(step, step.length);
    }
    return this.#carryOut(step, index, returned, this.#planner.planCall(index, returned));
  }

  /** Closes the step. */
  endStep(): void {
    this.#planner.endStep();
  }

  #check(given: ToolCall): Action {
    const call = readCall(given);
    const action = this.#planner.check(call, false);
    this.#step.push({ call, action, shortened: undefined });
    return action;
  }

  async #carryOut(
    step: Entry[],
    index: number,
    returned: Returned | undefined,
    plan: Plan,
  ): Promise<Finalized> {
    const entry = step[index] as Entry;
    const original = typeof entry.action === 'number' ? step[entry.action] : undefined;
    entry.shortened = original?.shortened ?? shorten(this.#config, entry.call, returned, plan);
    return conclude(this.#config, await entry.shortened, plan);
  }

  #requireCurrent(step: Entry[], calls: number): void {
    if (this.#step === step && step.length === calls) return;
    throw new TurnGuardError('wrong_order', constants.stepAbandoned);
  }
}

function readCall(call: ToolCall): ToolCall {
  if (typeof call !== 'object' || call === null) throw wrongType('call', 'an object', call);
  let copy: ToolCall;
  let stray: string | undefined;
  try {
    copy = {
      id: call.id ?? '',
      name: call.name,
      args: call.args,
      polling: call.polling,
      dedupe: call.dedupe,
      cutOff: call.cutOff,
    };
    if (copy.args === undefined && !('args' in call)) stray = Object.keys(call).find((key) => !(key in copy));
  } catch (cause) {
    throw new TurnGuardError('invalid_argument', `call could not be read: ${describe(cause)}`, { cause });
  }
  // With its arguments under another name, every call to a tool would be taken for one.
  if (stray !== undefined) throw wrongType('call.args', `given in place of "${stray}"`, undefined);
  requireString('call.id', copy.id);
  requireString('call.name', copy.name);
  for (const flag of ['polling', 'dedupe', 'cutOff'] as const) {
    if (typeof (copy[flag] ?? true) !== 'boolean') throw wrongType(`call.${flag}`, 'a boolean', copy[flag]);
  }
  return copy;
}

/** Puts the tool's result in `returns[index]`. A promise only if it is not there yet, or not ready. */
function runTool<Call>(
  config: Config,
  execute: (call: Call) => unknown,
  call: Call,
  returns: (Returned | undefined)[],
  index: number,
): Promise<unknown> | undefined {
  const keep = (value: unknown): Promise<unknown> | undefined => {
    const returned = Returned.fromTool(value);
    returns[index] = returned;
    return returned.prepare(config);
  };
  const fail = (error: unknown): Promise<unknown> | undefined =>
    isCancellation(error) ? Promise.reject(error) : keep({ output: describe(error), isError: true });
  try {
    const value = execute(call);
    const isPending = typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
    return isPending ? Promise.resolve(value).then(keep).catch(fail) : keep(value);
  } catch (error) {
    return fail(error);
  }
}

function isCancellation(error: unknown): boolean {
  try {
    return (error as Error).name === 'AbortError';
  } catch {
    return false;
  }
}
