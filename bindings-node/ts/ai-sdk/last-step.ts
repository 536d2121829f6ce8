// The model call after the stop. Whatever the model does, the run ends with text.

import { STOPPED_TEXT } from '../guard/guard.js';
import { type Model, type ReplyPart, withCalls } from './shapes.js';

const TEXT_ID = 'turnguard-stopped';

/** Takes the calls out of a reply, apart from those to `answerTools`. */
class Reply {
  readonly #dropped = new Set<unknown>();
  #hasText = false;
  #hasAnswerCall = false;

  constructor(
    private readonly answerTools: readonly unknown[],
    private readonly isJson: boolean,
  ) {}

  keeps(part: ReplyPart): boolean {
    if (part.type === 'text' || part.type === 'text-delta') {
      this.#hasText ||= String(part.text ?? part.delta).trim() !== '';
    }
    if (!part.type.startsWith('tool-')) return true;
    const id = part.toolCallId ?? part.id;
    if (part.type !== 'tool-call' && part.type !== 'tool-input-start') return !this.#dropped.has(id);
    if (!this.answerTools.includes(part.toolName)) {
      this.#dropped.add(id);
      return false;
    }
    this.#hasAnswerCall = true;
    return true;
  }

  /** The text to add, if the model gave no answer. Text beside a call only announces the call. */
  closingText(): string | undefined {
    const isAnswer = this.#hasAnswerCall || (this.#hasText && (this.#dropped.size === 0 || this.isJson));
    return isAnswer ? undefined : (this.#hasText ? '\n\n' : '') + STOPPED_TEXT;
  }

  finishReason(given: unknown): unknown {
    if (this.#dropped.size === 0 || this.#hasAnswerCall) return given;
    return typeof given === 'string' ? 'stop' : { ...(given as object), unified: 'stop' };
  }
}

export function forLastStep(model: Model, answerTools: readonly string[]): Model {
  return withCalls(model, {
    async doGenerate(request) {
      const result = await model.doGenerate(request);
      const reply = new Reply(answerTools, request.responseFormat?.type === 'json');
      const content = result.content.filter((part) => reply.keeps(part));
      const text = reply.closingText();
      if (text) content.push({ type: 'text', text });
      return { ...result, content, finishReason: reply.finishReason(result.finishReason) };
    },

    async doStream(request) {
      const result = await model.doStream(request);
      const reply = new Reply(answerTools, request.responseFormat?.type === 'json');
      let failed = false;
      const transform = (part: ReplyPart, controller: TransformStreamDefaultController<ReplyPart>): void => {
        failed ||= part.type === 'error';
        if (part.type !== 'finish' || failed) {
          if (reply.keeps(part)) controller.enqueue(part);
          return;
        }
        const delta = reply.closingText();
        if (delta) {
          controller.enqueue({ type: 'text-start', id: TEXT_ID });
          controller.enqueue({ type: 'text-delta', id: TEXT_ID, delta });
          controller.enqueue({ type: 'text-end', id: TEXT_ID });
        }
        controller.enqueue({ ...part, finishReason: reply.finishReason(part.finishReason) });
      };
      return { ...result, stream: result.stream.pipeThrough(new TransformStream({ transform })) };
    },
  });
}
