import pytest
from provider import Server


@pytest.fixture
def server():
    with Server() as running:
        yield running
