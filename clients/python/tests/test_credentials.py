import pytest

from infergate import Client, Deployment, UnauthenticatedError


def test_options_are_changed_one_at_a_time(deployment: Deployment) -> None:
    deployment.start(engine="simulator", replicas=0, options={"maxConcurrency": 2, "maxAttempts": 2})
    deployment.update(options={"queueTimeoutSeconds": 5, "maxAttempts": None})
    options = deployment.options
    assert (options["maxConcurrency"], options["queueTimeoutSeconds"], options["maxAttempts"]) == (2, 5, None)


def test_a_token_from_its_making_to_its_end(client: Client, deployment: Deployment) -> None:
    deployment.start(engine="simulator", replicas=0)
    token = client.tokens.create(deployment.id, expires_at="2999-01-01", priority="LOW", max_concurrency=2)
    assert token["token"].startswith(token["prefix"])
    changed = client.tokens.update(token["id"], max_concurrency=None)
    assert (changed["priority"], changed["maxConcurrency"]) == ("LOW", None)
    assert list(client.tokens.list(deployment.id)) == [changed]
    with pytest.raises(TypeError, match="rpm"):
        client.tokens.update(token["id"], rpm=1)
    client.tokens.delete(token["id"])
    assert list(client.tokens.list(deployment.id)) == []


def test_a_key_from_its_making_to_its_end(client: Client) -> None:
    key = client.keys.create("ann", "VIEWER", project="default", requests_per_minute=5)
    assert client.keys.update(key["id"], priority="HIGH") in client.keys.list("default")
    assert Client(api_key=key["key"]).execute("{ viewer { name } }") == {"viewer": {"name": "ann"}}
    client.keys.delete(key["id"])
    with pytest.raises(UnauthenticatedError):
        Client(api_key=key["key"]).execute("{ viewer { name } }")
