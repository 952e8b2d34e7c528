import uuid

import pytest

from infergate import (
    AutoScaleConfig,
    BadInputError,
    Client,
    Deployment,
    ForbiddenError,
    NotFoundError,
)


@pytest.fixture
def name():
    return f"test-{uuid.uuid4().hex[:8]}"


def test_an_update_that_is_refused_changes_nothing(deployment: Deployment) -> None:
    deployment.start(engine="simulator", replicas=0)
    with pytest.raises(BadInputError, match="maxAttempts"):
        deployment.update(tags=["new"], env={"A": "1"}, options={"maxAttempts": -1})
    now = deployment._fetch("tags revisions { totalCount }")
    assert (now["tags"], now["revisions"]["totalCount"]) == ([], 1)


def test_autoscale_leaves_a_rule_that_it_cannot_express(client: Client, deployment: Deployment) -> None:
    deployment.start(engine="simulator", replicas=0)
    rule = client.rules.create(deployment.id, "KERNEL", "cpu_util", max_threshold=80, min_replicas=1, max_replicas=3)
    assert client.rules.update(rule["id"], step_size=2, min_replicas=None)["minReplicas"] is None
    deployment.update(autoscale=AutoScaleConfig(min_replicas=1, max_replicas=2, metric="CPU", threshold=50))
    rules = {rule["id"]: rule["stepSize"] for rule in client.rules.list(deployment.id)}
    assert (len(rules), rules[rule["id"]]) == (2, 2)
    client.rules.delete(rule["id"])
    assert len(list(client.rules.list(deployment.id))) == 1


def test_presets_folders_and_secrets(client: Client, name: str) -> None:
    client.projects.create(name)
    preset = client.presets.apply(name, {"modelRuntimeConfig": {"runtimeVariantId": "simulator"}})
    assert preset in client.presets.list()
    assert [client.folders.apply("weights", "pvc://models/a", project=name)] == list(client.folders.list(name))
    client.secrets.set("token", "one", project=name)
    assert [client.secrets.lock("token", project=name)] == list(client.secrets.list(name))
    with pytest.raises(ForbiddenError):
        Client(api_key=client.keys.create("ann", "MEMBER", project=name)["key"]).secrets.set("token", "two")
    assert [event["action"] for event in client.audit({"projectId": {"equals": name}, "forbidden": True})] == [
        "setProjectSecret"
    ]

    client.presets.delete(name)
    client.folders.delete("weights", project=name)
    client.secrets.delete("token", project=name)
    with pytest.raises(NotFoundError):
        client.secrets.delete("token", project=name)


def test_documents_are_planned_applied_and_exported(client: Client, name: str) -> None:
    project = {"kind": "Project", "name": name}
    folder = {"kind": "Folder", "name": "weights", "projectId": name, "uri": "pvc://models/a"}
    planner = Client(api_key=client.keys.create("pipeline", "ADMIN", plan_only=True)["key"])
    assert planner.documents.plan(folder, after=[project])["action"] == "CREATE"
    with pytest.raises(ForbiddenError):
        planner.documents.apply(project)
    client.documents.apply(project)
    client.documents.apply(folder)
    exported = [d for d in client.documents.export() if name in (d.get("name"), d.get("projectId"))]
    assert [planner.documents.plan(document)["action"] for document in exported] == ["NONE", "NONE"]


def test_a_webhook_from_its_making_to_its_end(client: Client, name: str) -> None:
    made = client.webhooks.apply(name, "http://127.0.0.1:1/private", events=["batch.ended"])
    assert made.pop("secret") != client.webhooks.renew_secret(name)
    assert made in client.webhooks.list()
    assert [client.webhooks.test(name)["id"]] == [delivery["id"] for delivery in client.webhooks.deliveries(name)]
    client.webhooks.delete(name)
    with pytest.raises(NotFoundError):
        client.webhooks.deliveries(name)


def test_doctor(client: Client) -> None:
    assert {"subject": "database", "severity": "OK"} in [
        {"subject": finding["subject"], "severity": finding["severity"]} for finding in client.doctor()
    ]
