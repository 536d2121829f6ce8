// Core's state machine behind the protocol that both engines speak: calls are known by id, are
// finalized in any order, and a duplicate waits for its original.

import { hostArgsJson } from '../guard/args.js';
import type { Finished } from '../guard/finalize.js';
import { constants, type Guard, type NativeCall, native } from '../native/index.js';
import { type Config, emit } from '../options/config.js';
import { finish } from '../results/task.js';
import { hostDefaults } from './defaults.js';
import { hostResultForCore, hostText, patchedOutput } from './host-output.js';
import { leaveNote, type Note } from './notes.js';
import type { HostResult, Placeholder, RepeatProperties } from './shapes.js';

const PLACEHOLDER: Placeholder = { output: '' };
const ACTIONS = ['none', 'r1', 'r2', 'r3'] as const;

/** A call of the open step that is no duplicate. */
interface Original {
  readonly index: number;
  readonly args: unknown;
  settled: boolean;
  result: HostResult | undefined;
  note: Note | undefined;
  waiting: (() => void)[] | undefined;
}

/** An id that has not been finalized yet. A later call with the same id takes its place. */
interface Registered {
  readonly index: number;
  readonly original: Original;
  readonly waits: boolean;
}

export type Repeat = Omit<RepeatProperties, 'trace_id'>;

export class HostRepeats {
  readonly #config: Config;
  readonly #stop: object;
  /** Text up to this length passes the budget step, with or without a note. */
  readonly #passingChars: number;
  #core: Guard;
  /** By index in the step. A duplicate has its original. */
  #step: Original[] = [];
  readonly #registered = new Map<string, Registered>();
  #withdrawNotes: (() => void)[] | undefined;

  /** `stop` is what a result gains when it ends the turn. */
  constructor(config: Config, stop: object = { stopTurn: true }) {
    this.#config = config;
    this.#stop = stop;
    this.#passingChars = Math.min(this.#config.maxChars, hostDefaults().maxChars);
    this.#core = new native.Guard(this.#config.settings);
  }

  beginTurn(): void {
    this.#core = new native.Guard(this.#config.settings);
  }

  beginStep(): void {
    for (const original of this.#step) {
      if (original.waiting) settle(original, { output: constants.lostResultText, isError: true });
    }
    if (this.#withdrawNotes) for (const withdraw of this.#withdrawNotes) withdraw();
    this.#withdrawNotes = undefined;
    if (this.#registered.size > 0) this.#registered.clear();
    this.#step = [];
    this.#core.beginStep();
  }

  endStep(): void {
    this.#core.endStep();
  }

  has(id: string): boolean {
    return this.#registered.has(id);
  }

  /** Registers a call. Returns what stands in for its result if it is not to be run. */
  check(id: string, name: string, args: unknown): Placeholder | null {
    const call = { id: String(id), name: String(name), args: hostArgsJson(args) } as NativeCall;
    const action = this.#core.check(call);
    const index = this.#step.length;
    const original = (typeof action === 'number' && this.#step[action]) || {
      index,
      args,
      settled: false,
      result: undefined,
      note: undefined,
      waiting: undefined,
    };
    this.#step.push(original);
    const waits = typeof action === 'number' || this.#registered.get(id)?.waits === true;
    this.#registered.set(id, { index, original, waits });
    if (action === 'run') return null;
    return action === 'refuse' ? { output: constants.refusedRepeatText, isError: true } : PLACEHOLDER;
  }

  /** How the call that was registered last repeats an earlier one, if it does. */
  duplicateKind(): 'same_step' | 'cross_step' | undefined {
    const index = this.#step.length - 1;
    if (this.#step[index]?.index !== index) return 'same_step';
    return this.#core.followsItself(index) ? 'cross_step' : undefined;
  }

  /** A promise only if the result has to wait. `report` is told of a repeat. */
  finalize(
    id: string,
    name: string,
    result: HostResult,
    report: (repeat: Repeat) => void,
  ): HostResult | Promise<HostResult> {
    const registered = this.#registered.get(id);
    if (!registered) return result;
    this.#registered.delete(id);
    if (registered.waits) return this.#share(id, registered);

    const call = registered.original;
    const step = this.#step;
    // The host counts a call whose tool returned nothing, and leaves the complaint to its loop.
    const sent = hostResultForCore(result ?? PLACEHOLDER);
    const reading = finish<null>(this.#config, this.#core.give(call.index, sent));
    const judge = () => this.#judge(id, name, call, result, report);
    return reading?.then(() => (this.#step === step ? judge() : result)) ?? judge();
  }

  #judge(
    id: string,
    name: string,
    call: Original,
    given: HostResult,
    report: (it: Repeat) => void,
  ): HostResult {
    const config = this.#config;
    const [done, appended, cut] = this.#plan(call.index);
    const own = given?.output ?? '';
    let result = done.patches.length > 0 ? { ...given, output: patchedOutput(own, done.patches) } : given;
    if (appended && result.spill) {
      // The host's own budget step may show nothing of the text's end, but always shows this.
      result = { ...result, spill: { ...result.spill, suffix: (result.spill.suffix ?? '') + appended } };
    }
    if (done.events.some((it) => it.type === 'repeat' && it.stopTurn)) result = { ...result, ...this.#stop };
    const text = hostText(result?.output);
    if (cut || text.length > this.#passingChars) {
      call.note = { result, text, own, args: call.args, cut, config };
      this.#leaveNote(id, call.note);
    }
    for (const event of done.events) {
      emit(config, event);
      if (event.type !== 'repeat') continue;
      report({
        tool_name: name,
        repeat_count: event.count,
        action: event.stopTurn ? 'stop' : ACTIONS[event.level],
      });
    }
    return settle(call, result);
  }

  #plan(index: number): [done: Finished, appended: string, cut: string | null] {
    return JSON.parse(this.#core.planForHost(index));
  }

  async #share(id: string, { index, original }: Registered): Promise<HostResult> {
    if (this.#config.onEvent && index !== original.index) {
      for (const event of this.#plan(index)[0].events) emit(this.#config, event);
    }
    if (!original.settled) {
      await new Promise<void>((wake) => {
        original.waiting ??= [];
        original.waiting.push(wake);
      });
    }
    if (original.note) this.#leaveNote(id, original.note);
    return original.result as HostResult;
  }

  #leaveNote(id: string, note: Note): void {
    this.#withdrawNotes ??= [];
    this.#withdrawNotes.push(leaveNote(String(id), note));
  }
}

function settle(original: Original, result: HostResult): HostResult {
  if (!original.settled) original.result = result;
  original.settled = true;
  if (original.waiting) for (const wake of original.waiting) wake();
  original.waiting = undefined;
  return result;
}

/** The host gives `{}` for arguments that it could not parse. Their text tells such calls apart. */
export function skippedArgs(args: unknown, rawArguments: string | null | undefined): unknown {
  if (typeof rawArguments !== 'string' || rawArguments === '') return args;
  try {
    JSON.parse(rawArguments);
    return args;
  } catch {
    return rawArguments;
  }
}
