import os
import shlex
from pathlib import Path
from typing import Any

import pytest
import requests
from options import set_options

from infergate import (
    ApiKeyAuth,
    AutoScaleConfig,
    AutoScalingMetric,
    BadInputError,
    BasicAuth,
    BlueGreenReleaseStrategy,
    Client,
    Deployment,
    Env,
    ExecHealthCheck,
    HttpHealthCheck,
    NotFoundError,
    Progress,
    RollingUpdateReleaseStrategy,
    RolloutError,
    Secret,
    TokenAuth,
    UnacknowledgedWarningsError,
)

PATIENCE = 90


def replica(deployment: Deployment) -> Any:
    deployment.wait(PATIENCE)
    return deployment.get("/v1/simulator").json()


def test_from_start_to_stop_and_back(deployment: Deployment, client: Client, tmp_path: Path) -> None:
    assert [deployment.is_started, deployment.status, deployment.env] == [False, None, None]
    bounds = AutoScaleConfig(min_replicas=2, max_replicas=3, metric="RPM", threshold=600)
    deployment.start(engine="simulator", extra_vllm_args=["--load-time=500ms"], replicas=2, autoscale=bounds)
    seen: list[Progress] = []
    assert deployment.wait(PATIENCE, progress=seen.append) == "READY"
    assert [seen[0].status, seen[-1].running_replicas] == ["DEPLOYING", 2]
    assert [deployment.pending_replicas, deployment.failing_replicas, deployment.deleting_replicas] == [0, 0, 0]
    assert deployment.urls == [f"{client.url}/d/{deployment.id}"]
    assert [deployment.teamspace, deployment.cloud_account, deployment.quantity] == ["default", "default", 1]

    chat = {"model": deployment.name, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 2}
    assert deployment.post("v1/chat/completions", json=chat).json()["usage"]["completion_tokens"] == 2
    assert deployment.put("nothing").request.method == "PUT"
    assert deployment.delete("nothing").status_code == 404

    with pytest.raises(ValueError, match="has 2 replicas") as several:
        deployment.download_logs()
    log = deployment.download_logs(job_id=str(several.value).split()[-1], path=tmp_path / "log")
    assert "simulator" in Path(log).read_text().lower()

    deployment.stop()
    assert [deployment.is_stopped, deployment.running_replicas] == [True, 0]
    again = Deployment(deployment.name, teamspace="default")
    again.start()
    again.wait(PATIENCE)
    assert [again.id, again.running_replicas, again.min_replicas, again.max_replicas] == [deployment.id, 2, 2, 3]


def test_update_changes_in_place_what_it_can(deployment: Deployment) -> None:
    deployment.start(engine="simulator", env={"A": "1", "B": "2"}, resources={"mem": "1g"})
    first, release = replica(deployment)["pid"], deployment.release_id
    metrics = [AutoScalingMetric("CPU", 80), AutoScalingMetric("CONCURRENCY", 4)]

    deployment.update(
        name=f"{deployment.name}-renamed",
        env={"B": "2", "A": "1"},
        resources={"mem": "1g"},
        release_strategy=RollingUpdateReleaseStrategy(0.5, 1),
        autoscale=AutoScaleConfig(1, 2, target_metrics=metrics, idle_threshold_seconds="900"),
        custom_domain="chat.example.com",
    )
    deployment.update(max_replicas=4)
    assert [replica(deployment)["pid"], deployment.release_id] == [first, release]
    assert deployment.release_strategy == RollingUpdateReleaseStrategy(0.5, 1)
    assert deployment.autoscale == AutoScaleConfig(1, 4, None, None, metrics, 900, 60, 60)

    deployment.update(env={"SIMULATOR_LABEL": "two"}, autoscale=AutoScaleConfig(1, 2, "CPU", 50))
    assert replica(deployment)["label"] == "two"
    assert [deployment.env, deployment.revision_number] == [[Env("SIMULATOR_LABEL", "two")], 2]
    assert deployment.autoscale == AutoScaleConfig(1, 2, "CPU", 50, None, None, 60, 60)

    with pytest.raises(BadInputError):
        deployment.update(replicas=2, max_model_len=-1)
    assert deployment.replicas == 1

    deployment.rollback()
    assert [replica(deployment)["label"], deployment.release_id] == ["", release]


def test_variables_and_secrets(deployment: Deployment, client: Client) -> None:
    client.set_project_secret("py-token", "hush")
    deployment.start(engine="simulator", extra_vllm_args=["--show-env=TOKEN"], env=[Env("A", "1")], replicas=0)
    deployment.set_secret("py-token", "TOKEN")
    deployment.set_env({"B": "2"})
    assert deployment.env == [Env("A", "1"), Env("B", "2"), Secret("py-token", "TOKEN")]
    deployment.set_env({"C": "3"}, partial=False)
    assert deployment.env == [Env("C", "3"), Secret("py-token", "TOKEN")]
    deployment.update(replicas=1)
    assert replica(deployment)["env"]["TOKEN"] == "hush"

    with pytest.raises(ValueError, match="no plain variable"):
        deployment.delete_env("TOKEN")
    with pytest.raises(ValueError, match="no secret variable"):
        deployment.delete_secret("C")
    deployment.delete_env("C")
    deployment.delete_secret("TOKEN")
    assert deployment.env == []


def test_each_auth_replaces_the_one_before(deployment: Deployment) -> None:
    token = "a-token-of-our-own-choosing"
    deployment.start(engine="simulator", auth=TokenAuth(token))
    deployment.wait(PATIENCE)
    url = f"{(deployment.urls or [])[0]}/v1/simulator"

    def admitted() -> list[bool]:
        credentials: list[dict[str, Any]] = [
            {"headers": {"Authorization": f"Bearer {token}"}},
            {"auth": ("u", "p")},
            {},
        ]
        return [requests.get(url, timeout=PATIENCE, **each).ok for each in credentials]

    deployment.update(auth=TokenAuth(token))
    assert [deployment.auth, admitted()] == [TokenAuth(None), [True, False, False]]
    deployment.update(auth=BasicAuth("u", "p"))
    assert [deployment.auth, admitted()] == [BasicAuth("u", None), [False, True, False]]
    with pytest.warns(UserWarning, match="PUBLIC_DEPLOYMENT"):
        deployment.update(public=True)
    assert [deployment.auth, admitted()[2]] == [None, True]
    deployment.update(auth=ApiKeyAuth())
    assert [deployment.auth, admitted()] == [ApiKeyAuth(), [False, False, False]]
    assert deployment.get("v1/simulator").ok


def test_a_program_of_ones_own(deployment: Deployment) -> None:
    simulate = f"{shlex.quote(os.environ['INFERGATE_TEST_BINARY'])} simulate"
    check = HttpHealthCheck("/health", interval_seconds=2, timeout_seconds=20, failure_threshold=5)
    deployment.start(command=f"true && {simulate} --port $PORT --label shell", health_check=check)
    assert replica(deployment)["label"] == "shell"
    assert isinstance(read := deployment.health_check, HttpHealthCheck)
    assert [read.path, read.interval_seconds, read.failure_threshold] == ["/health", 2, 5]

    deployment.update(entrypoint=simulate, command="--port {port} --label 'a b'")
    assert replica(deployment)["label"] == "a b"
    assert (deployment.entrypoint or "").endswith("--label 'a b'")
    with pytest.raises(ValueError, match="pass the entrypoint too"):
        deployment.update(command="--label c")
    with pytest.raises(ValueError, match="pass the command too"):
        deployment.update(entrypoint="")

    deployment.stop()
    deployment.update(health_check=ExecHealthCheck("test -n ok"), ports=[9000.0, 9001])
    assert isinstance(read := deployment.health_check, ExecHealthCheck)
    assert [read.command, deployment.ports, deployment.is_stopped] == ["test -n ok", [9000, 9001], True]


def test_wait_tells_how_a_rollout_ended(deployment: Deployment, client: Client) -> None:
    deployment.start(engine="simulator", release_strategy=BlueGreenReleaseStrategy())
    set_options(client, deployment, {"maxRetries": 1})
    deployment.wait(PATIENCE)
    deployment.set_env({"SIMULATOR_CRASH_AT_START": "true"})
    with pytest.raises(RolloutError, match="was rolled back"):
        deployment.wait(PATIENCE)
    deployment.update(replicas=1)
    assert deployment.wait(PATIENCE) == "READY"

    deployment.set_env({"SIMULATOR_LABEL": "green"})
    assert [deployment.wait(PATIENCE), replica(deployment)["label"]] == ["DEPLOYING", ""]
    deployment.promote()
    assert replica(deployment)["label"] == "green"

    deployment.update(release_strategy=BlueGreenReleaseStrategy(True, 1), env={"SIMULATOR_LABEL": "by itself"})
    assert replica(deployment)["label"] == "by itself"

    deployment.set_env({"SIMULATOR_LOAD_TIME": "1h"})
    with pytest.raises(TimeoutError, match="DEPLOYING"):
        deployment.wait(0.3)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_model_arguments_reach_the_engine(deployment: Deployment, client: Client) -> None:
    def start(acknowledged: list[str]) -> None:
        deployment.start(
            model="org/model",
            replicas=0,
            extra_vllm_args=["--trust-remote-code"],
            max_model_len=4096,
            gpu_memory_utilization=0.8,
            quantization="fp8",
            dtype="bfloat16",
            acknowledged_warnings=acknowledged,
        )

    with pytest.raises(UnacknowledgedWarningsError) as refusal:
        start([])
    assert not deployment.is_started
    start(list(refusal.value.warnings))
    manifests = client.execute("query($id: ID!) { revision(id: $id) { manifests } }", {"id": deployment.release_id})
    for text in ("org/model", "4096", "0.8", "fp8", "bfloat16"):
        assert text in manifests["revision"]["manifests"]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"studio": "mine"}, TypeError, "Lightning's cloud"),
        ({"replica": 1}, TypeError, "no argument 'replica'"),
        ({"extra_vllm_args": "--a"}, TypeError, "list of strings"),
        ({"command": "a", "commands": ["b"]}, ValueError, "cannot be combined"),
        ({"auth": TokenAuth("short")}, ValueError, "24 characters"),
        ({"autoscale": AutoScaleConfig(metric="CPU")}, ValueError, "metric and threshold"),
        ({"autoscale": AutoScaleConfig(0, 2, "CPU", 9, scale_up_cooldown_seconds=5)}, ValueError, "both cooldowns"),
        ({"quantity": 2}, BadInputError, "clusterConfig"),
        ({"spot": True}, BadInputError, "spot"),
        ({"machine": "H100"}, ValueError, "H100"),
        ({"path_mappings": {"/data": "no-folder:x"}}, ValueError, "no-folder"),
    ],
)
def test_what_cannot_be_honoured_raises(
    deployment: Deployment, arguments: dict[str, Any], error: type[Exception], message: str
) -> None:
    with pytest.raises(error, match=message):
        deployment.start(engine="simulator", **arguments)
    assert not Deployment(deployment.name).is_started
    with pytest.raises(NotFoundError, match=r"call start\(\) first"):
        deployment.stop()
