export {
  type CapField,
  type CapOptions,
  type CapParams,
  type CapReason,
  type CompletionCap,
  type ContextUsage,
  computeCompletionCap,
  type Provider,
} from './cap/compute.js';
export { estimateTokens } from './cap/estimate.js';
export { type CapAttempt, CapGuard, ContextOverflowError } from './cap/guard.js';
export {
  classifyProviderError,
  type ProviderErrorKind,
  type ProviderErrorVerdict,
} from './cap/provider-errors.js';
export { RepetitionWatch } from './cap/runaway.js';
export { TurnGuardError, type TurnGuardErrorCode } from './errors.js';
export { type FinalizeRequest, finalizeToolResult } from './guard/finalize.js';
export { STOPPED_TEXT, TurnGuard } from './guard/guard.js';
export { setAddonPath } from './native/addon.js';
export {
  type ReadSavedOutputRequest,
  readSavedOutput,
  runSavedOutputTool,
  SAVED_OUTPUT_TOOL,
  type SavedOutputTool,
  savedOutputTool,
} from './results/saved-output.js';
export type * from './types.js';
export type { RequestFormat, WireOptions } from './wire/guard.js';
export { type PreparedRequest, prepareRequest } from './wire/prepare.js';
