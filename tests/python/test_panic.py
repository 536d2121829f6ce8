"""A fault in core never ends the interpreter."""

import asyncio

import pytest
from turnguard import TurnGuard, _native
from turnguard._config import Config


def test_a_panic_in_a_task_is_an_ordinary_exception():
    config = Config({})
    for finish in (config.finish, lambda task: asyncio.run(config.afinish(task))):
        with pytest.raises(RuntimeError, match="turnguard panicked"):
            finish(_native.panic_for_test(True))
    assert not TurnGuard().stopped


def test_any_other_is_pyo3s_exception():
    with pytest.raises(BaseException, match="as asked") as raised:
        _native.panic_for_test(False)
    assert raised.type.__name__ == "PanicException"
