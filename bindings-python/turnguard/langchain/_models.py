"""The chat models behind LangChain's wrappers: their caps, and their way to forbid calls."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, cast

from langchain.agents.middleware import ModelRequest
from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableBinding, RunnableWithFallbacks
from langchain_core.tools import BaseTool

from .._conversation import CapChange, ModelInfo
from .._conversation.model_settings import (
    CAP_NAMES,
    CLEARING_NAMES,
    THINKING_NAMES,
    Settings,
    held_by,
    lowest_cap,
    with_budget,
    with_cap,
    without_caps,
)
from .._data import json_text

_HOLDERS = (*CAP_NAMES, *THINKING_NAMES)
_READ_ONLY = (*CLEARING_NAMES, "use_previous_response_id")
_NO_CALLS = ("none", {"type": "none"})
_ANY_TOOL = {
    "type": "function",
    "function": {"name": "f", "description": "f", "parameters": {"type": "object"}},
}


class _OutOfReach(Exception):
    """A cap can't be read or can't be set, so the request is to go as the user made it."""


class _ChatModel:
    """`outer` are the settings that override the model's own, strongest first."""

    def __init__(self, model: BaseChatModel, outer: Sequence[Settings]) -> None:
        self.model = model
        self.own = {it: getattr(model, it) for it in _HOLDERS if it in type(model).model_fields}
        self.given = {name: it[name] for it in reversed(outer) for name in _HOLDERS if name in it}
        endpoint = _first_text(model, "openai_api_base", "anthropic_api_url", "base_url")
        name = _first_text(model, "model_name", "model", "model_id")
        read = self.own | {it: getattr(model, it, None) for it in _READ_ONLY}
        self.info = ModelInfo.of(type(model).__name__, endpoint, name, *outer, read)

    def capped(self, change: CapChange | None) -> tuple[BaseChatModel, dict[str, Any]]:
        """A copy, and the settings that the request needs for it."""
        own, given, (tokens, budget) = (
            self.own,
            self.given,
            change or CapChange(self.info.cap_tokens),
        )
        # An outer body replaces the model's own, which then can't carry the cap.
        outer_body = {"extra_body": given["extra_body"]} if "extra_body" in given else {}
        usable = {name: value for name, value in own.items() if name not in outer_body}
        field = next((it for it in CAP_NAMES if it in own), None)
        capped, settings = without_caps(own), {}
        if lowest_cap(outer_body):
            settings = with_cap(outer_body, tokens)
        elif field or lowest_cap(usable):
            capped |= with_cap(usable, tokens, field or CAP_NAMES[0])
        else:
            settings = with_cap(given, tokens)
        # A setting could replace the model's own cap, but not take it off.
        capped = with_budget(capped, budget)
        changes = {name: capped.get(name) for name in own if capped.get(name) != own[name]}
        return self.model.model_copy(update=changes) if changes else self.model, settings


class Models:
    """Those that one request may go to. There are none if a wrapper hides any."""

    def __init__(self, request: ModelRequest[Any]) -> None:
        try:
            self._all = list(_unwrapped(request.model, [request.model_settings]))
        except _OutOfReach:
            self._all = []
        self.first = self._all[0].info if self._all else ModelInfo(cap_is_fixed=True)
        """Its error is the one that comes out when all fallbacks fail."""

    def choice_that_forbids_calls(self) -> Any:
        """`None` unless they have one in common."""
        first, *others = [_choice_that_forbids_calls(it.model) for it in self._all] or [None]
        return first if all(it == first for it in others) else None

    def capped(
        self,
        request: ModelRequest[Any],
        cap: CapChange | None,
        cap_for: Callable[[ModelInfo], CapChange | None],
    ) -> ModelRequest[Any]:
        """With `cap` for the first, and what `cap_for` gives for each of the others."""
        changes = [cap, *(cap_for(it.info) for it in self._all[1:])]
        if not any(changes):
            return request
        models, settings = zip(*map(_ChatModel.capped, self._all, changes), strict=True)
        if len(models) > 1 and any(settings):
            # The request's settings go to all of them, so they can't carry the cap of one.
            return request
        budget = cap.thinking_budget_tokens if cap else None
        return request.override(
            model=_rewrapped(request.model, iter(models), budget),
            model_settings=with_budget(without_caps(request.model_settings) | settings[0], budget),
        )


def _unwrapped(model: Any, outer: Sequence[Settings]) -> Iterator[_ChatModel]:
    if isinstance(model, BaseChatModel) and not any(map(_is_model, held_by(model))):
        yield _ChatModel(model, outer)
    elif isinstance(model, RunnableBinding):
        if model.config.get("configurable") and not isinstance(model.bound, BaseChatModel):
            raise _OutOfReach
        yield from _unwrapped(model.bound, [*outer, model.kwargs])
    elif isinstance(model, RunnableWithFallbacks):
        for it in model.runnables:
            yield from _unwrapped(it, outer)
    else:
        yield from _unwrapped(_configured(model), outer)


def _rewrapped(model: Any, models: Iterator[BaseChatModel], budget: int | None) -> Any:
    """A copy of `model` around the next of `models`, with no cap of its own."""
    if isinstance(model, BaseChatModel):
        return next(models)
    if isinstance(model, RunnableBinding):
        kwargs = with_budget(without_caps(model.kwargs), budget)
        bound = _rewrapped(model.bound, models, budget)
        return model.model_copy(update={"bound": bound, "kwargs": kwargs})
    if isinstance(model, RunnableWithFallbacks):
        first, *fallbacks = (_rewrapped(it, models, budget) for it in model.runnables)
        return model.model_copy(update={"runnable": first, "fallbacks": fallbacks})
    return _rewrapped(_configured(model), models, budget)


def _configured(model: Any) -> Any:
    """The model that the run's config asks `init_chat_model` for, which gets its attributes."""
    if type(model).__module__ != init_chat_model.__module__:
        raise _OutOfReach
    copy = getattr(model, "model_copy", None) or getattr(model.with_config(), "model_copy", None)
    if copy is None:
        raise _OutOfReach
    # It stays wrapped, or LangChain might choose another strategy for structured output.
    return copy().bind()


def _choice_that_forbids_calls(model: BaseChatModel) -> object:
    """LangChain has no standard one, so this looks at what the model's class makes of each."""
    for choice in _NO_CALLS:
        with suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            bound: Any = model.bind_tools([_ANY_TOOL], tool_choice=cast(Any, choice))
            sent = json_text({it: bound.kwargs[it] for it in bound.kwargs if "tool" in it}).lower()
            # Some classes drop the choice, and some take "none" for the name of a tool.
            if '"none"' in sent and '"name":"none"' not in sent:
                return choice
    return None


def _is_model(value: object) -> bool:
    return isinstance(value, Runnable) and not isinstance(value, BaseTool)


def _first_text(model: BaseChatModel, *names: str) -> str:
    return next((it for name in names if isinstance(it := getattr(model, name, None), str)), "")
