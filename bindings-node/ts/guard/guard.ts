import { checked, TurnGuardError, wrongType } from '../errors.js';
import { constants, type Guard, type NativeCall, native, type Work } from '../native/index.js';
import { type Config, configure, describe, requireString } from '../options/config.js';
import { letNodeFreeHandles } from '../options/handles.js';
import { givenByCaller, type Returned, returnedByTool } from '../results/returned.js';
import { finish } from '../results/task.js';
import type { Decision, Finalized, StepResult, ToolCall, ToolResult, TurnGuardOptions } from '../types.js';
import { argsJson } from './args.js';
import { conclude, type Finished } from './finalize.js';

/** For a host to end the turn with, when the model still calls tools after the stop. */
export const STOPPED_TEXT: string = constants.stoppedText;

/** A call of the open step. */
interface Entry {
  readonly id: string;
  /** A number is the index of the call to reuse. */
  readonly action: 'run' | 'refuse' | number;
  returned?: Returned | undefined;
  finalized?: Promise<Finalized>;
}

/** Guards one turn: the steps between two user messages. */
export class TurnGuard {
  readonly #config: Config;
  #core: Guard;
  #step: Entry[] = [];
  /** Set while a very long result is being read, since later ones are judged after it. */
  #backlog: Promise<unknown> | undefined;

  constructor(options?: TurnGuardOptions) {
    this.#config = configure(options);
    this.#core = new native.Guard(this.#config.settings);
  }

  /** The guard of which `snapshot()` gave `snapshot`. Options are not part of a snapshot. */
  static restore(snapshot: string, options?: TurnGuardOptions): TurnGuard {
    const guard = new TurnGuard(options);
    guard.#core = checked(
      () => new native.Guard(guard.#config.settings, requireString('snapshot', snapshot)),
    );
    return guard;
  }

  /** The turn's counts and hashes as JSON, taken between steps. It holds no tool text. */
  snapshot(): string {
    return checked(() => this.#core.snapshot());
  }

  /** Whether the turn has been stopped. Further calls are refused. */
  get stopped(): boolean {
    return this.#core.stopped();
  }

  /** Says that the model can no longer see the results so far, as after a compaction. */
  forget(): void {
    this.#core.forget();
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
    const given: Call[] = [...calls];
    this.beginStep();
    const step = this.#step;
    const run = async (call: Call, index: number): Promise<void> => {
      const returned = await runTool(execute, call);
      this.#requireCurrent(step, given.length);
      await this.#give(index, returned);
    };
    try {
      for (const call of given) this.#check(call);
      const running: Promise<void>[] = [];
      for (const [index, call] of given.entries()) {
        if (step[index]?.action !== 'run') continue;
        if (this.#config.concurrent) running.push(run(call, index));
        else await run(call, index);
      }
      await Promise.all(running);
      this.#requireCurrent(step, given.length);
    } catch (error) {
      if (this.#step === step) this.endStep();
      throw error;
    }

    const [planned, stopped] = [this.#core.planStep(), this.stopped];
    this.#step = [];
    const results: Finalized[] = [];
    for (const work of planned) results.push(await this.#carryOut(step, work));
    await letNodeFreeHandles();
    return { results, stopTurn: stopped || results.some((done) => done.stopTurn) };
  }

  /** Opens a step, and abandons any that is open. */
  beginStep(): void {
    this.#core.beginStep();
    this.#step = [];
    this.#backlog = undefined;
  }

  /** Adds a call to the step, and says whether to run it. */
  checkToolCall(call: ToolCall): Decision {
    const action = this.#check(call);
    if (typeof action === 'string') return { action };
    return { action: 'reuse', originalId: (this.#step[action] as Entry).id };
  }

  /** Finalizes the step's next call, which must have this `id`. Only one that ran has a `result`. */
  async finalizeToolResult(id: string, result?: ToolResult | string): Promise<Finalized> {
    requireString('id', id);
    const given = result === undefined ? undefined : givenByCaller(result);
    const step = this.#step;
    const index = checked(() => this.#core.claim(id, given !== undefined));
    const entry = step[index] as Entry;

    const reading = given && entry.action === 'run' ? this.#give(index, given) : undefined;
    if (reading || this.#backlog) {
      const backlog = Promise.all([this.#backlog, reading]);
      this.#backlog = backlog;
      await backlog;
      if (this.#backlog === backlog) this.#backlog = undefined;
      this.#requireCurrent(step, step.length);
    }
    const work = checked(() => this.#core.planCall(index));
    // A duplicate shares what became of its original.
    const original = typeof entry.action === 'number' ? step[entry.action]?.finalized : undefined;
    entry.finalized = original?.then(() => this.#carryOut(step, work)) ?? this.#carryOut(step, work);
    await Promise.all([entry.finalized, letNodeFreeHandles()]);
    return entry.finalized;
  }

  /** Closes the step. */
  endStep(): void {
    this.#core.endStep();
  }

  #check(given: ToolCall): Entry['action'] {
    const call = readCall(given);
    const action = checked(() => this.#core.check(call));
    this.#step.push({ id: call.id, action });
    return action;
  }

  /** A promise only for a result that takes long to read. */
  #give(index: number, returned: Returned): Promise<null> | null {
    (this.#step[index] as Entry).returned = returned;
    return finish<null>(this.#config, this.#core.give(index, returned.sent));
  }

  async #carryOut(step: Entry[], work: Work): Promise<Finalized> {
    const finished = await finish<Finished>(this.#config, work);
    return conclude(this.#config, finished, (index) => step[index]?.returned?.result as ToolResult);
  }

  #requireCurrent(step: Entry[], calls: number): void {
    if (this.#step === step && step.length === calls) return;
    throw new TurnGuardError('wrong_order', constants.stepAbandoned);
  }
}

function readCall(call: ToolCall): NativeCall {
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
  const { id, name, args, polling, dedupe, cutOff } = copy;
  // The addon takes no null for a flag.
  const flags = { polling: polling ?? undefined, dedupe: dedupe ?? undefined, cutOff: cutOff ?? undefined };
  return { id, name, args: argsJson(args), ...flags } as NativeCall;
}

async function runTool<Call>(execute: (call: Call) => unknown, call: Call): Promise<Returned> {
  try {
    return returnedByTool(await execute(call));
  } catch (error) {
    if (isCancellation(error)) throw error;
    return returnedByTool({ output: describe(error), isError: true });
  }
}

function isCancellation(error: unknown): boolean {
  try {
    return (error as Error).name === 'AbortError';
  } catch {
    return false;
  }
}
