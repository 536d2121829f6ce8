"""Keeps an LLM agent's turn from running away."""

from ._cap import CapOptions, CompletionCap, ContextUsage, compute_completion_cap
from ._cap_guard import CapAttempt, CapGuard
from ._errors import ContextOverflowError, TurnGuardError
from ._estimate import estimate_tokens
from ._finalize import afinalize_tool_result, finalize_tool_result
from ._guard import TurnGuard
from ._native import STOPPED_TEXT, RepetitionWatch, __version__
from ._provider_errors import ProviderErrorVerdict, classify_provider_error
from ._saved_output import (
    SAVED_OUTPUT_TOOL,
    SavedOutputTool,
    arun_saved_output_tool,
    read_saved_output,
    run_saved_output_tool,
    saved_output_tool,
)
from ._types import (
    Decision,
    Finalized,
    FinalizeOptions,
    Load,
    LoopPattern,
    ReadTool,
    Reminder,
    Saved,
    StepResult,
    Stop,
    Store,
    Thresholds,
    ToolCall,
    ToolPolicy,
    ToolResult,
    TurnGuardEvent,
    TurnGuardOptions,
)
from ._wire import PreparedRequest, RequestFormat, WireOptions, aprepare_request, prepare_request

__all__ = [
    "SAVED_OUTPUT_TOOL",
    "STOPPED_TEXT",
    "CapAttempt",
    "CapGuard",
    "CapOptions",
    "CompletionCap",
    "ContextOverflowError",
    "ContextUsage",
    "Decision",
    "FinalizeOptions",
    "Finalized",
    "Load",
    "LoopPattern",
    "PreparedRequest",
    "ProviderErrorVerdict",
    "ReadTool",
    "Reminder",
    "RepetitionWatch",
    "RequestFormat",
    "Saved",
    "SavedOutputTool",
    "StepResult",
    "Stop",
    "Store",
    "Thresholds",
    "ToolCall",
    "ToolPolicy",
    "ToolResult",
    "TurnGuard",
    "TurnGuardError",
    "TurnGuardEvent",
    "TurnGuardOptions",
    "WireOptions",
    "__version__",
    "afinalize_tool_result",
    "aprepare_request",
    "arun_saved_output_tool",
    "classify_provider_error",
    "compute_completion_cap",
    "estimate_tokens",
    "finalize_tool_result",
    "prepare_request",
    "read_saved_output",
    "run_saved_output_tool",
    "saved_output_tool",
]
