// Routes each tool's `execute` through the step that called it, and adds the paging tool.

import { runSavedOutputTool, SAVED_OUTPUT_TOOL } from '../results/saved-output.js';
import type { TurnGuardOptions } from '../types.js';
import type { OpenStep } from './open-step.js';
import type { Execution, Message, StepInput, Tool } from './shapes.js';

/**
 * All that `execute` learns of its step is the step's messages. Version 6 passes the array that
 * `prepareStep` got; version 7 passes a copy of the one that it returned.
 */
export class StepFinder {
  readonly #steps = new WeakMap<object, OpenStep>();

  /** Returns the messages to send. One is a copy that marks the step, since runs may share messages. */
  mark(step: OpenStep, input: StepInput, messages: readonly Message[]): readonly Message[] {
    this.#steps.set(input.messages, step);
    // The AI SDK knows a steering message by its identity.
    const at = messages.findLastIndex((message) => !input.experimental_steeringMessages?.includes(message));
    if (at < 0) return messages;
    const marker = { ...(messages[at] as Message) };
    this.#steps.set(marker, step);
    return messages.with(at, marker);
  }

  /** Nothing for an approved call, which runs before the first step of the run that resumes. */
  find(messages: readonly Message[] = []): OpenStep | undefined {
    const last = messages.findLast((message) => this.#steps.has(message) || message.role !== 'user');
    return this.#steps.get(messages) ?? (last && this.#steps.get(last));
  }
}

export function guardTool(name: string, tool: Tool, finder: StepFinder): Tool {
  const own = tool?.execute;
  if (!own) return tool;
  function execute(input: unknown, execution: Execution): unknown {
    const run = (): unknown => own?.call(tool, input, execution);
    const step = finder.find(execution?.messages);
    return step ? step.run(execution.toolCallId, name, input, run) : run();
  }
  return Object.setPrototypeOf({ ...tool, execute }, tool);
}

export function pagingTool(options: TurnGuardOptions): Tool {
  const schema = (): object => structuredClone(SAVED_OUTPUT_TOOL.parameters);
  const tool = {
    // It is not in the type of the caller's tools.
    type: 'dynamic',
    description: SAVED_OUTPUT_TOOL.description,
    // A Standard Schema that passes anything, because core answers bad arguments with advice.
    inputSchema: {
      '~standard': {
        version: 1,
        vendor: 'turnguard',
        validate: (value: unknown) => ({ value }),
        jsonSchema: { input: schema, output: schema },
      },
    },
    execute: (input: unknown) => runSavedOutputTool(input, options),
  };
  return tool;
}
