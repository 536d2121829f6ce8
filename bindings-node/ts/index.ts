export {
  type CapField,
  type CapOptions,
  type CapParams,
  type CapReason,
  type CompletionCap,
  type ContextUsage,
  computeCompletionCap,
  type Provider,
} from './cap.js';
export { type CapAttempt, CapGuard, ContextOverflowError } from './cap-guard.js';
export { TurnGuardError, type TurnGuardErrorCode } from './errors.js';
export { estimateTokens } from './estimate.js';
export {
  classifyProviderError,
  type ProviderErrorKind,
  type ProviderErrorVerdict,
} from './provider-errors.js';
