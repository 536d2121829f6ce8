// One run's messages as the model gets them.
//
// The AI SDK keeps each tool's own output, and turnguard keeps nothing between runs. Before each
// model call the steps that are new to this run are replayed through the guard. So a run that
// resumes after an approval, in whatever process, finds its counts in its messages.

import { finalizeToolResult } from '../guard/finalize.js';
import { TurnGuard } from '../guard/guard.js';
import { constants } from '../native/index.js';
import type { Finalized, ToolResult, TurnGuardEvent, TurnGuardOptions } from '../types.js';
import {
  type AnsweredCall,
  type FinishedStep,
  finishedSteps,
  partsOf,
  toResult,
  withResult,
} from './messages.js';
import { OpenStep } from './open-step.js';
import type { Message, ResultPart, StepInput } from './shapes.js';

export class Transcript {
  readonly #options: TurnGuardOptions;
  #guard: TurnGuard;
  #open: OpenStep | undefined;
  /** Whether the step that is being replayed has yet to be reported. */
  #isNews = false;
  readonly #called = new Set<string>();
  /** What is sent for each message that this run has seen. */
  readonly #sent = new WeakMap<Message, readonly Message[]>();
  readonly #toolMessages: Message[] = [];

  constructor(
    options: TurnGuardOptions,
    private readonly report: (event: TurnGuardEvent) => void,
  ) {
    const onEvent = (event: TurnGuardEvent): void => {
      // The open step has reported those two, as they happened.
      if (this.#isNews && event.type !== 'reuse' && event.type !== 'refusal') report(event);
    };
    this.#options = { ...options, onEvent };
    this.#guard = new TurnGuard(this.#options);
  }

  get stopped(): boolean {
    return this.#guard.stopped;
  }

  wasCalledThisTurn(toolName: string): boolean {
    return this.#called.has(toolName);
  }

  /** Counts the steps that are new in `input`, and returns it with previews and reminders. */
  async advance(input: StepInput): Promise<StepInput> {
    const fresh = input.messages.filter((message) => !this.#sent.has(message));
    const turnStart = fresh.findLastIndex(({ role }) => role === 'user');
    const lastReply = fresh.findLastIndex(({ role }) => role === 'assistant');
    if (turnStart >= 0) {
      this.#guard = new TurnGuard(this.#options);
      this.#called.clear();
    }
    this.keep(fresh);
    for (const step of finishedSteps(fresh)) {
      // A step that the model has replied to was reported by an earlier run.
      this.#isNews = step.end > lastReply;
      await this.#replay(step, step.end > turnStart);
    }

    const { messages, initialMessages, responseMessages } = input;
    for (const message of fresh) if (message.role === 'tool') this.#toolMessages.push(message);
    if (!initialMessages || !responseMessages) return { ...input, messages: this.#asSent(messages) };
    this.#recogniseCopies(responseMessages);
    return {
      ...input,
      messages: this.#asSent(messages),
      initialMessages: this.#asSent(initialMessages),
      responseMessages: this.#asSent(responseMessages),
    };
  }

  #asSent(messages: readonly Message[]): Message[] {
    return messages.flatMap((message) => this.#sent.get(message) ?? message);
  }

  /** Version 7 hands a step's messages back at the next step, where they must not count as new. */
  keep(messages: readonly Message[]): void {
    for (const message of messages) if (!this.#sent.has(message)) this.#sent.set(message, [message]);
  }

  openStep(): OpenStep {
    this.#open = new OpenStep(this.#guard, this.report);
    return this.#open;
  }

  /** Version 7's `responseMessages` are copies of the latest messages. */
  #recogniseCopies(copies: readonly Message[]): void {
    const latestFirst = copies.filter(({ role }) => role === 'tool').reverse();
    for (const [back, copy] of latestFirst.entries()) {
      const original = this.#toolMessages.at(-1 - back);
      if (original && !this.#sent.has(copy)) this.#sent.set(copy, this.#asSent([original]));
    }
  }

  async #replay(step: FinishedStep, isThisTurn: boolean): Promise<void> {
    // An earlier turn's results are shortened again, but its reminders no longer hold.
    const options: TurnGuardOptions = isThisTurn
      ? this.#options
      : { ...this.#options, reminderPlacement: 'separate' };
    const guard = isThisTurn ? this.#guard : new TurnGuard({ ...options, refuseRepeats: undefined });
    // Only calls that did share a result may do so again: the others have outcomes of their own.
    const calls = step.calls.map((call) => ({
      ...call,
      dedupe: this.#open?.shared.has(call.id) ? undefined : false,
      result: toResult(call.part.output),
      ran: false,
    }));
    const { results } = await guard.runStep(calls, (call) => {
      call.ran = true;
      return call.result;
    });

    const edited = new Map<object, ResultPart>();
    const reminders: Message[] = [];
    for (const [index, call] of calls.entries()) {
      const { part, result } = call;
      let done = results[index] as Finalized;
      const shares = call.dedupe === undefined;
      if (!call.ran && !shares && !isRefusal(result)) done = await this.#finalizeAlone(call, done, options);
      // A person's denial reaches the provider as it is.
      const isDenial = part.output.type === 'execution-denied';
      if (done.result.output !== result.output && !isDenial) {
        edited.set(part, { ...part, output: withResult(part.output, done.result) });
      }
      if (!isThisTurn) continue;
      this.#called.add(call.name);
      if (done.reminder && (isDenial || options.reminderPlacement === 'separate')) {
        reminders.push({ role: 'user', content: done.reminder.text });
      }
    }
    this.#replace(step.messages, edited, reminders);
  }

  /** For a call that the guard would have refused, but that a person or a client ran all the same. */
  #finalizeAlone(
    call: AnsweredCall & { result: ToolResult },
    { reminder }: Finalized,
    options: TurnGuardOptions,
  ): Promise<Finalized> {
    return finalizeToolResult({
      ...options,
      onEvent: (event) => event.type !== 'repeat' && options.onEvent?.(event),
      toolName: call.name,
      toolCallId: call.id,
      args: call.args,
      result: call.result,
      repeatCount: reminder?.count,
    });
  }

  #replace(messages: readonly Message[], edited: Map<object, ResultPart>, reminders: Message[]): void {
    if (edited.size === 0 && reminders.length === 0) return;
    for (const message of messages) {
      const sent = { ...message, content: partsOf(message).map((part) => edited.get(part) ?? part) };
      this.#sent.set(message, message === messages.at(-1) ? [sent, ...reminders] : [sent]);
    }
  }
}

function isRefusal({ output, isError }: ToolResult): boolean {
  return isError === true && typeof output === 'string' && output.endsWith(constants.refusedRepeatText);
}
