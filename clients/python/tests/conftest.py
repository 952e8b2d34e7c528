"""The tests call the server that INFERGATE_URL and INFERGATE_API_KEY name. `make test-all` starts one."""

import uuid
from collections.abc import Iterator

import pytest

from infergate import Client, Deployment


@pytest.fixture
def client() -> Iterator[Client]:
    with Client() as client:
        yield client


@pytest.fixture
def deployment(client: Client) -> Iterator[Deployment]:
    """A deployment that does not exist yet."""
    deployment = Deployment(f"test-{uuid.uuid4().hex[:8]}", client=client)
    yield deployment
    if deployment.is_started:
        deployment.destroy(wait=False)
