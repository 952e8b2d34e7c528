import time
import uuid
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from infergate import Budget, Client, ConflictError, Deployment, ForbiddenError, NotFoundError, Price, Target


def test_a_project_calls_a_shared_virtual_model_and_pays(client: Client, deployment: Deployment) -> None:
    team, name = (f"{kind}-{uuid.uuid4().hex[:8]}" for kind in ("team", "virtual"))
    client.projects.create(team)
    deployment.start(engine="simulator", price=Price(0.1, "2"))
    deployment.wait()
    assert deployment.price == Price(Decimal("0.1"), Decimal(2), Decimal("0.1"))
    client.providers.apply(name, "http://127.0.0.1:1/v1")
    spare = Target(provider=name, model="m", tier=1, price=Price(1, 1))
    model = client.virtual_models.apply(name, [deployment.name, spare], shared_with=[team])
    assert model in client.virtual_models.list("default")

    assert client.projects.set_budget(team, Budget(max_cost=5))["budget"]["maxCost"] == "5"
    key = client.keys.create(
        "app", "CALLER", project=team, models=[name], budget=Budget(max_tokens=10**10, period="DAY")
    )
    app = Client(api_key=key["key"])
    with pytest.raises(ForbiddenError):
        app.execute("{ viewer { name } }")
    answer = app.request("POST", "/v1/completions", json={"model": name, "prompt": "Hello", "max_tokens": 3}).json()
    cost = (answer["usage"]["prompt_tokens"] * Decimal("0.1") + 3 * 2) / 10**6
    deadline = time.monotonic() + 60
    while not (rows := client.usage_report(datetime.now(UTC) - timedelta(hours=1), by=["model"], project=team)):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert [(row["model"], row["cost"]) for row in rows] == [(name, cost)]
    assert [Decimal(p["budget"]["spentCost"]) for p in client.projects.list() if p["name"] == team] == [cost]

    with pytest.raises(ConflictError, match=name):
        client.providers.delete(name)
    with pytest.raises(NotFoundError):
        client.virtual_models.delete(name, project=team)
    client.virtual_models.delete(name, project="default")
    client.providers.delete(name)
    deployment.update(price=False, shared_with=[team])
    assert (deployment.price, deployment.shared_with) == (None, [team])
    client.keys.delete(key["id"])
    client.projects.delete(team)


def test_turns_and_quotas(client: Client, deployment: Deployment) -> None:
    deployment.start(engine="simulator", replicas=0, min_replicas=0, min_awake_seconds=5, priority="LOW")
    deployment.update(max_replicas=2)
    query = "query($id: ID!) { deployment(id: $id) { scaling { minAwakeSeconds priority } } }"
    assert client.execute(query, {"id": deployment.id})["deployment"]["scaling"] == {
        "minAwakeSeconds": 5,
        "priority": "LOW",
    }
    assert "default" in [group["name"] for group in client.capacity()]
    team = client.projects.create(f"team-{uuid.uuid4().hex[:8]}")["name"]
    quota = client.projects.set_quota(team, {"nvidia.com/gpu": 4})["quota"]
    assert quota == [{"resourceType": "cuda.device", "total": "4", "used": "0"}]
    assert client.projects.set_quota(team, None)["quota"] == []
    client.projects.delete(team)
