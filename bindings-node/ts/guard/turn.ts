import { checked, translated } from '../errors.js';
import { BEGIN_STEP, END_STEP, native, PLAN, type Plan, TEXT_IS_DIGEST } from '../native/index.js';
import type { Config } from '../options/config.js';
import { mediaHash } from '../results/output.js';
import type { Returned } from '../results/returned.js';
import { type CallHead, callTape, giveBack } from './tape.js';

/** Core's state machine. A plan is `undefined` when there is nothing to do. */
export class Turn {
  /** Holding this keeps the slot from being freed. */
  readonly owner: unknown;
  private readonly place: number;
  /** The end of a step and the beginning of the next wait to go along with the next native call. */
  private moves = 0;
  private readonly readsAnswers: boolean;

  constructor({ settings, readsAnswers }: Config, snapshot?: string) {
    const owner = checked(() => native.newTurn(settings, snapshot));
    this.owner = owner;
    this.place = native.slotOf(owner);
    this.readsAnswers = readsAnswers;
  }

  snapshot(): string {
    return checked(() => native.snapshot(this.slot()));
  }

  stopped(): boolean {
    return native.stopped(this.slot());
  }

  beginStep(): void {
    this.moves |= BEGIN_STEP;
  }

  endStep(): void {
    this.slot();
    this.moves = END_STEP;
  }

  /** Returns `RUN`, `RUN_UNPLANNED`, `REFUSE`, or the index of the call to reuse. */
  check(head: CallHead, args: unknown, forAgentCore: boolean): number {
    const tape = callTape(head, args, forAgentCore);
    const { moves } = this;
    this.moves = 0;
    try {
      return native.check(this.place, moves, tape.units, tape.length, tape.long);
    } catch (error) {
      throw translated(error);
    } finally {
      giveBack(tape);
    }
  }

  followsItself(index: number): boolean {
    return native.followsItself(this.slot(), index);
  }

  claim(id: string, hasResult: boolean): number {
    return checked(() => native.claim(this.slot(), id, hasResult));
  }

  /** Judges one call. `returned` is left out for a call that did not run. */
  planCall(index: number, returned?: Returned): Plan | undefined {
    const json = this.judge(index, returned, PLAN);
    return json === null ? undefined : JSON.parse(json);
  }

  /** Judges all `calls` of the step, and ends it. */
  planStep(calls: number, returns: readonly (Returned | undefined)[]): Plan[] | undefined {
    for (let index = 0; index < calls; index++) this.judge(index, returns[index], 0);
    const json = native.planStep(this.slot());
    return json === null ? undefined : JSON.parse(json);
  }

  /** The slot, once core has caught up. */
  private slot(): number {
    if (this.moves !== 0) native.moveOn(this.place, this.moves);
    this.moves = 0;
    return this.place;
  }

  private judge(index: number, returned: Returned | undefined, plan: number): string | null {
    const slot = this.slot();
    if (!returned) return native.judge(slot, index, plan, 0);
    const { digest, output } = returned;
    const flags = returned.flags | plan;
    const chars = output.text.length;
    if (!this.readsAnswers) return native.judge(slot, index, flags, chars);
    if (digest !== undefined) return native.judge(slot, index, flags | TEXT_IS_DIGEST, chars, digest);
    return native.judge(slot, index, flags, chars, output.text, mediaHash(output));
  }
}
