"""What the proxy knows of the deployment that a request goes to."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import litellm


def options_for(kwargs: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any] | None:
    """The options in the deployment's `model_info`, and its window. `None` if it opts out."""
    # The proxy makes its router after it has loaded the callbacks.
    from litellm.proxy.proxy_server import llm_router as router

    # A client can send a `model_info` too, so only its id is taken from the request.
    deployment_id = (kwargs.get("model_info") or {}).get("id")
    deployment = router.get_model_info(deployment_id) if router and deployment_id else None
    info = deployment["model_info"] if deployment else {}
    own = info.get("turnguard")
    if own is False:
        return None
    options = {} if own is None or own is True else {**own}
    if "max_context_tokens" not in {**defaults, **options}:
        window = (
            info.get("max_input_tokens")
            or (router and router.get_discovered_model_info(deployment_id).get("max_input_tokens"))
            or _listed_window(kwargs, info.get("base_model") or kwargs["model"], router)
        )
        # A figure that the config takes from the environment is a text.
        options["max_context_tokens"] = int(window) if window else None
    return options


def _listed_window(kwargs: Mapping[str, Any], model: str, router: Any) -> int | None:
    """The window in LiteLLM's list of models, unless this deployment's may be larger."""
    headers = (kwargs.get("proxy_server_request") or {}).get("headers") or {}
    if "context-1m" in headers.get("anthropic-beta", ""):
        return None
    # The router copies a window that one deployment states into the list, for all of that model.
    if any(
        it["litellm_params"]["model"] == model and it["model_info"].get("max_input_tokens")
        for it in (router.model_list if router else ())
    ):
        return None
    try:
        listed = litellm.get_model_info(
            model, kwargs.get("custom_llm_provider"), api_base=kwargs.get("api_base")
        )
    except Exception:  # It raises no narrower type for a model that it does not list.
        return None
    window: int | None = listed["max_input_tokens"]
    return window
