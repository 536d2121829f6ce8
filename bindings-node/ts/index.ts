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
export { type FinalizeRequest, finalizeToolResult } from './finalize.js';
export { STOPPED_TEXT, TurnGuard } from './guard.js';
export type { SavedOutputTool } from './native.js';
export {
  classifyProviderError,
  type ProviderErrorKind,
  type ProviderErrorVerdict,
} from './provider-errors.js';
export {
  type ReadSavedOutputRequest,
  readSavedOutput,
  runSavedOutputTool,
  SAVED_OUTPUT_TOOL,
} from './saved-output.js';
export type * from './types.js';
