// The addon's half of the cap and of provider errors. Strings are JSON text.

import { addon } from './addon.js';

export interface NativeAttempt {
  cap(): string;
  overflow(): string | null;
  retry(error: string): string;
}

export interface NativeCapGuard {
  begin(usage: string): NativeAttempt;
  beginUnverified(usage: string): NativeAttempt;
}

export const native = addon as {
  capConstants(): string;
  computeCompletionCap(options: string): string;
  classifyProviderError(error: string, sent: string): string;
  estimateTokens(request: string): number;
  CapGuard: new (options: string) => NativeCapGuard;
};

export const constants: {
  envVars: string[];
  errorFields: string[];
  errorDepth: number;
  errorValues: number;
} = JSON.parse(native.capConstants());
