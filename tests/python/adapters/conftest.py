import os
import sys

import pytest

# LangChain and Pydantic AI need Python 3.11.
collect_ignore_glob = ["test_*.py"] if sys.version_info < (3, 11) else []

# Set before the frameworks are imported, and inherited by the processes that tests start.
os.environ.update(
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    OTEL_SDK_DISABLED="true",
    PYDANTIC_AI_NO_BANNER="1",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
)


CHAT_DRIVERS = ["LangChain", "PydanticAI", "OpenAIAgents"]
OTHER_DRIVERS = ["LangChainClaude", "PydanticAIClaude", "OpenAIAgentsResponses"]


def pytest_configure(config):
    config.addinivalue_line("markers", "every_api: `make` also uses clients other than Chat's")


def pytest_generate_tests(metafunc):
    named = [it.args[0] for it in metafunc.definition.iter_markers("parametrize")]
    if "make" in metafunc.fixturenames and "make" not in named:
        others = OTHER_DRIVERS if metafunc.definition.get_closest_marker("every_api") else []
        metafunc.parametrize("make", CHAT_DRIVERS + others, indirect=True)


def pytest_collection_modifyitems(items):
    """Only LangChain has two kinds of hook. The other frameworks' sync runs are async ones."""

    def is_redundant(given):
        return given.get("mode") == "async" and not given.get("make", "Lang").startswith("Lang")

    items[:] = [
        it for it in items if not (hasattr(it, "callspec") and is_redundant(it.callspec.params))
    ]


@pytest.fixture
def make(request, server):
    """Makes a guarded agent of each framework, from plain functions and the guard's options."""
    from . import drivers

    driver = getattr(drivers, request.param)
    return lambda *tools, **options: driver(server.url, tools, **options)


@pytest.fixture(params=["sync", "async", "stream"])
def mode(request):
    return request.param


@pytest.fixture
def look():
    """A tool that gives `look.answer`, and lists its runs in `look.runs`."""

    def look(path: str):
        look.runs.append(path)
        return look.answer

    look.runs, look.answer = [], "nothing new"
    return look
