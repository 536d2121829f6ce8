import { checked } from '../errors.js';
import { native, type Plan, type TurnHandle } from '../native/index.js';
import type { Config } from '../options/config.js';
import type { Returned } from '../results/returned.js';
import type { ToolCall } from '../types.js';
import { rawTape, tapeOf } from './tape.js';

/** A number is the index of the call to reuse. */
export type Action = 'run' | 'refuse' | number;

/** Core's `Turn`, on JavaScript's values. */
export class Planner {
  readonly #config: Config;
  #handle: TurnHandle | undefined;

  constructor(config: Config, snapshot?: string) {
    this.#config = config;
    if (snapshot !== undefined)
      this.#handle = checked(() => new native.TurnHandle(config.settings, snapshot));
  }

  /** A guard that is never used takes no native memory for its turn. */
  get #turn(): TurnHandle {
    this.#handle ??= new native.TurnHandle(this.#config.settings);
    return this.#handle;
  }

  snapshot(): string {
    return checked(() => this.#turn.snapshot());
  }

  stopped(): boolean {
    return this.#turn.stopped();
  }

  forget(): void {
    this.#turn.forget();
  }

  beginStep(): void {
    this.#turn.beginStep();
  }

  endStep(): void {
    this.#turn.endStep();
  }

  /** Outside agent-core, string arguments are raw JSON. */
  check({ id, name, args, polling, dedupe, cutOff }: ToolCall, forAgentCore: boolean): Action {
    const isRaw = typeof args === 'string' && !forAgentCore;
    const tape = cutOff ? undefined : isRaw ? rawTape(args) : tapeOf(args, !forAgentCore);
    return checked(() => this.#turn.check(id, name, polling, dedupe, tape));
  }

  followsItself(index: number): boolean {
    return this.#turn.followsItself(index);
  }

  claim(id: string, hasResult: boolean): number {
    return checked(() => this.#turn.claim(id, hasResult));
  }

  /** Judges one call. `returned` is left out for a call that did not run. */
  planCall(index: number, returned?: Returned): Plan {
    this.#judge(index, returned);
    return JSON.parse(this.#turn.planCall(index));
  }

  /** Judges all `calls` of the step, and ends it. */
  planStep(calls: number, returns: readonly (Returned | undefined)[]): Plan[] {
    for (let index = 0; index < calls; index++) this.#judge(index, returns[index]);
    this.#turn.endStep();
    return JSON.parse(this.#turn.planStep());
  }

  #judge(index: number, returned: Returned | undefined): void {
    this.#turn.judge(index, returned?.sample() ?? '', returned?.facts(this.#config));
  }
}
