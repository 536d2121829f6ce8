import { checked } from '../errors.js';
import { native } from '../native/index.js';
import { type Config, configure } from '../options/config.js';
import { optionsJson } from '../options/json.js';
import { jsonText } from '../results/data.js';
import type { TurnGuardOptions } from '../types.js';

/** An adapter's options, checked once. It holds nothing of any run. */
export class Setup {
  readonly config: Config;
  readonly handle: ReturnType<typeof native.newSetup>;
  readonly needsSize: boolean;

  constructor(options: TurnGuardOptions, hasCap: boolean) {
    this.config = configure(options);
    const plain = optionsJson({ ...options, store: undefined, onEvent: undefined });
    this.handle = checked(() => native.newSetup(plain, Boolean(this.config.store)));
    this.needsSize = hasCap || Boolean(options.maxContextTokens);
  }

  addsReaderTo(toolNames: string[]): boolean {
    return native.addsReaderTo(this.handle, toolNames);
  }

  async readSavedOutput(args: unknown): Promise<string> {
    return (await native.readSavedOutput(native.settingsOfSetup(this.handle), jsonText(args))) as string;
  }
}
