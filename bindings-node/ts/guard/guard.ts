import { TurnGuardError, wrongType } from '../errors.js';
import { constants, type Plan, REFUSE, RUN } from '../native/index.js';
import { type Config, configure, describe, requireString } from '../options/config.js';
import { Returned } from '../results/returned.js';
import type { Decision, Finalized, StepResult, ToolCall, ToolResult, TurnGuardOptions } from '../types.js';
import { conclude, shorten, unchanged } from './finalize.js';
import { Turn } from './turn.js';

/** For a host to end the turn with, when the model still calls tools after the stop. */
export const STOPPED_TEXT: string = constants.stoppedText;

/** A call of the open step. */
interface Entry {
  readonly call: ToolCall;
  /** `RUN`, `REFUSE`, or the index of the call to reuse. */
  readonly action: number;
  shortened: Promise<Finalized> | undefined;
}

/** Guards one turn: the steps between two user messages. */
export class TurnGuard {
  readonly #config: Config;
  #turn: Turn;
  #step: Entry[] = [];
  /** Set while a very long result is being digested, since later ones are judged after it. */
  #backlog: Promise<unknown> | undefined;

  constructor(options?: TurnGuardOptions) {
    this.#config = configure(options);
    this.#turn = new Turn(this.#config);
  }

  /** The guard of which `snapshot()` gave `snapshot`. Options are not part of a snapshot. */
  static restore(snapshot: string, options?: TurnGuardOptions): TurnGuard {
    const guard = new TurnGuard(options);
    guard.#turn = new Turn(guard.#config, requireString('snapshot', snapshot));
    return guard;
  }

  /** The turn's counts and hashes as JSON, taken between steps. It holds no tool text. */
  snapshot(): string {
    return this.#turn.snapshot();
  }

  /** Whether the turn has been stopped. Further calls are refused. */
  get stopped(): boolean {
    return this.#turn.stopped();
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
        if (step[index]?.action !== RUN) continue;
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

    const plans = this.#turn.planStep(step.length, returns);
    const stopTurn = this.stopped;
    if (!plans) return { results: (returns as Returned[]).map(unchanged), stopTurn };
    const results: Finalized[] = [];
    for (const [index, plan] of plans.entries()) {
      results.push(await this.#carryOut(step, index, returns[index], plan));
    }
    return { results, stopTurn };
  }

  /** Opens a step, and abandons any that is open. */
  beginStep(): void {
    this.#turn.beginStep();
    this.#step = [];
    this.#backlog = undefined;
  }

  /** Adds a call to the step, and says whether to run it. */
  checkToolCall(call: ToolCall): Decision {
    const action = this.#check(call);
    if (action === RUN) return { action: 'run' };
    if (action === REFUSE) return { action: 'refuse' };
    return { action: 'reuse', originalId: (this.#step[action] as Entry).call.id };
  }

  /** Finalizes the step's next call, which must have this `id`. Only one that ran has a `result`. */
  async finalizeToolResult(id: string, result?: ToolResult | string): Promise<Finalized> {
    requireString('id', id);
    const given = result === undefined ? undefined : Returned.fromCaller(result);
    const step = this.#step;
    const index = this.#turn.claim(id, given !== undefined);
    const returned = step[index]?.action === RUN ? given : undefined;

    const digesting = returned?.prepare(this.#config);
    if (digesting || this.#backlog) {
      const backlog = Promise.all([this.#backlog, digesting]);
      this.#backlog = backlog;
      await backlog;
      if (this.#backlog === backlog) this.#backlog = undefined;
      this.#requireCurrent(step, step.length);
    }
    return this.#carryOut(step, index, returned, this.#turn.planCall(index, returned));
  }

  /** Closes the step. */
  endStep(): void {
    this.#turn.endStep();
  }

  #check(given: ToolCall): number {
    const call = readCall(given);
    const action = this.#turn.check(call, call.args, false);
    this.#step.push({ call, action, shortened: undefined });
    return action;
  }

  async #carryOut(step: Entry[], index: number, returned?: Returned, plan?: Plan): Promise<Finalized> {
    const entry = step[index] as Entry;
    const original = entry.action >= 0 ? step[entry.action] : undefined;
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
    };
    if (copy.args === undefined && !('args' in call)) stray = Object.keys(call).find((key) => !(key in copy));
  } catch (cause) {
    throw new TurnGuardError('invalid_argument', `call could not be read: ${describe(cause)}`, { cause });
  }
  // With its arguments under another name, every call to a tool would be taken for one.
  if (stray !== undefined) throw wrongType('call.args', `given in place of "${stray}"`, undefined);
  requireString('call.id', copy.id);
  requireString('call.name', copy.name);
  if (typeof (copy.polling ?? true) !== 'boolean') throw wrongType('call.polling', 'a boolean', copy.polling);
  if (typeof (copy.dedupe ?? true) !== 'boolean') throw wrongType('call.dedupe', 'a boolean', copy.dedupe);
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
