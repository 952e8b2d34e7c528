import pytest

from infergate import BadInputError, Client, ConflictError, Deployment


def test_a_batch_has_a_result_for_each_request(client: Client, deployment: Deployment) -> None:
    deployment.start(engine="simulator")
    bodies = {text: {"model": deployment.name, "input": text} for text in ("é", "b")}
    id = client.batches.create(bodies, endpoint="/v1/embeddings")["id"]
    assert {r["custom_id"]: r["response"]["status_code"] for r in client.batches.results(id)} == {"é": 200, "b": 200}
    assert client.batches.get(id) in client.batches.list("default")
    with pytest.raises(ConflictError, match="completed"):
        client.batches.cancel(id)
    with pytest.raises(BadInputError, match="line 1: body needs a model"):
        list(client.batches.results(client.batches.create({"a": {}})["id"]))
