import { wrongType } from '../errors.js';
import { native } from '../native/index.js';

/** Watches one stream of text for a loop: one passage, written over and over. */
export class RepetitionWatch {
  readonly #watch = new native.RepetitionWatch();

  /** Takes the next piece of the text. True once the text has become a loop, and from then on. */
  push(text: string): boolean {
    if (typeof text !== 'string') throw wrongType('text', 'a string', text);
    return this.#watch.push(text);
  }
}
