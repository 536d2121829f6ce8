// Routes each tool's `execute` through the step that called it, and adds the paging tool.

import { SAVED_OUTPUT_TOOL } from '../results/saved-output.js';
import type { Run } from './call.js';
import type { Execution, Message, StepInput, Tool } from './shapes.js';

/**
 * All that `execute` learns of its run is the step's messages. Version 6 passes the array that
 * `prepareStep` got; version 7 passes a copy of the one that it returned.
 */
export class RunFinder<Found extends Run> {
  readonly #runs = new WeakMap<object, Found>();

  /** Returns the messages to send. One is a copy that marks the run, since runs may share messages. */
  mark(run: Found, input: StepInput, messages: readonly Message[]): readonly Message[] {
    this.#runs.set(input.messages, run);
    // The AI SDK knows a steering message by its identity.
    const at = messages.findLastIndex((message) => !input.experimental_steeringMessages?.includes(message));
    if (at < 0) return messages;
    const marker = { ...(messages[at] as Message) };
    this.#runs.set(marker, run);
    return messages.with(at, marker);
  }

  /** Nothing for an approved call, which runs before the first step of the run that resumes. */
  find(messages: readonly Message[] = []): Found | undefined {
    const last = messages.findLast((message) => this.#runs.has(message) || message.role !== 'user');
    return this.#runs.get(messages) ?? (last && this.#runs.get(last));
  }
}

export function guardTool(tool: Tool, finder: RunFinder<Run>): Tool {
  const own = tool?.execute;
  if (!own) return tool;
  function execute(input: unknown, execution: Execution): unknown {
    const run = (): unknown => own?.call(tool, input, execution);
    const step = finder.find(execution?.messages)?.step;
    return step ? step.run(execution.toolCallId, run) : run();
  }
  return Object.setPrototypeOf({ ...tool, execute }, tool);
}

export function pagingTool(execute: NonNullable<Tool['execute']>): Tool {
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
    execute,
  };
  return tool;
}
