"""A deployment, and all that can be done to it."""

from __future__ import annotations

import os
import re
import sys
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self, Unpack

import requests

from . import arguments, captures
from .arguments import Arguments, get
from .connection import Connection, Json, Timeout
from .errors import ConflictError, NotFoundError, RolloutError, UnavailableError
from .policy import POLICY, to_policy
from .properties import OPTIONS, RULES, SCALING, TOKEN_NAME, TOKENS, Properties
from .settings import Env, Secret, TokenAuth, metric_of

_STATE = """name status statusMessage replicaCount replicaState { running }
  rollout { id phase step strategy message } policy { blueGreen { autoPromote } }"""
_FAILED_PHASES = ("ROLLED_BACK", "FAILED")
_POLL_SECONDS = 0.25
# A wait outlasts a restart of the server.
_OUTAGE_TIMEOUT_SECONDS = 60
_TOKEN_LIFETIME = timedelta(days=3650)


@dataclass(frozen=True)
class Progress:
    """The state of a deployment that is being waited for."""

    status: str
    message: str | None
    running_replicas: int
    wanted_replicas: int

    def __str__(self) -> str:
        counts = f"{self.status}, {self.running_replicas}/{self.wanted_replicas} replicas running"
        return f"{counts}. {self.message}" if self.message else counts


class Deployment(Properties):
    """A deployment that exists, or that `start` will create.

    Args:
        name: Its name or ID. If omitted, `start` creates one with a generated name.
        teamspace: Another name for `project`.
        project: The name or ID of its project, if that is not the key's own.
        client: A `Client`. If omitted, the server and key are found as by `Client()`.
    """

    def __init__(
        self,
        name: str | None = None,
        teamspace: str | None = None,
        *,
        project: str | None = None,
        client: Connection | None = None,
    ) -> None:
        if teamspace and project:
            raise ValueError("teamspace is another name for project, so give only one")
        self._attach(client or Connection(), None, name, project or teamspace)
        if name is not None and (found := self._find(name)):
            self._attach(self._client, found["id"], found["name"], found["projectName"])
        elif name is not None and _is_id(name):
            raise NotFoundError(f"there is no deployment with the ID {name}")

    @classmethod
    def _from_node(cls, client: Connection, node: Json) -> Self:
        deployment = cls.__new__(cls)
        deployment._attach(client, node["id"], node["name"], node["projectName"])
        return deployment

    def _attach(self, client: Connection, id: str | None, name: str | None, project: str | None) -> None:
        self._client, self._id, self._name, self._project = client, id, name, project
        # The rollout that had failed before this object's last change, and so is not that change's failure.
        self._earlier_failure: str | None = None

    def _find(self, name: str) -> Json | None:
        found: Json | None
        if self._project is None or _is_id(name):
            query = "query($id: ID!) { deployment(id: $id) { id name projectName } }"
            found = self._client.execute(query, {"id": name})["deployment"]
            return found
        query = """query($name: String, $after: String) {
          deployments(filter: {name: {equals: $name}}, first: 100, after: $after) {
            nodes { id name projectId projectName } pageInfo { hasNextPage endCursor }
          }
        }"""
        same_name = self._client.nodes(query, {"name": name.strip()})
        return next((d for d in same_name if self._project in (d["projectId"], d["projectName"])), None)

    def __repr__(self) -> str:
        return f"Deployment({self._name!r}, project={self._project!r})"

    def _change(self, mutation: str, input_type: str, input: Json) -> None:
        selection = "warnings { code message } deployment { id name projectName rollout { id phase } }"
        deployment = self._client.mutate(mutation, input_type, input, selection)["deployment"]
        self._attach(self._client, deployment["id"], deployment["name"], deployment["projectName"])
        if get(deployment, "rollout.phase") in _FAILED_PHASES:
            self._earlier_failure = deployment["rollout"]["id"]

    def _act(self, mutation: str) -> None:
        self._change(mutation, "DeploymentIdInput", {"id": self._require_id()})

    def start(self, **settings: Unpack[Arguments]) -> None:
        """Creates the deployment. If it exists, updates it and starts it with the counts that it had.

        It returns once the server has accepted the change: `wait` follows it to its end.
        """
        if self._id is not None:
            self.update(**settings)
            self._act("activateDeployment")
            return
        given = arguments.checked(settings)
        revision = arguments.to_revision(given, {})
        if not revision:
            raise ValueError("say what to run: a model, an image, a command, an engine or a preset")
        metadata = {"name": given.get("name", self._name), "projectId": self._project, "tags": given.get("tags")}
        input = {
            "metadata": metadata,
            "initialRevision": revision,
            "networkAccess": arguments.to_network(given, {}),
            "replicaCount": given.get("replicas"),
            "scaling": arguments.to_scaling(given, {}),
            "autoScalingRules": given["autoscale"].to_rules() if "autoscale" in given else None,
            "defaultDeploymentStrategy": to_policy(given, None),
            "options": given.get("options"),
            "price": arguments.to_price(given),
            "acknowledgedWarnings": given.get("acknowledged_warnings"),
        }
        self._change("createDeployment", "CreateDeploymentInput", input)
        self._replace_token(given, [])

    def update(self, **settings: Unpack[Arguments]) -> None:
        """Changes what is given, and keeps the rest.

        A change to what replicas run rolls out a new revision. Counts, names and access change in place.
        `env` replaces all the variables, and a value that is as before changes nothing.

        It is one transaction, after which a `TokenAuth`'s token is replaced.
        """
        given = arguments.checked(settings)
        current = self._fetch(f"id latestRevision {{ spec }} {POLICY} {SCALING} {OPTIONS} {RULES} {TOKENS}")
        if input := _to_update(given, current):
            input |= {"id": current["id"], "acknowledgedWarnings": given.get("acknowledged_warnings")}
            self._change("updateDeployment", "UpdateDeploymentInput", input)
        self._replace_token(given, current["accessTokens"]["nodes"])

    def _replace_token(self, given: Json, existing: list[Json]) -> None:
        if "auth" not in given:
            return
        obsolete = [token["id"] for token in existing if token["name"] == TOKEN_NAME]
        if isinstance(auth := given["auth"], TokenAuth):
            query = """query($id: ID!, $token: String) {
              accessTokens(filter: {deploymentId: $id, token: {equals: $token}}) { nodes { id } }
            }"""
            same = self._client.execute(query, {"id": self._id, "token": auth.token})["accessTokens"]["nodes"]
            obsolete = [id for id in obsolete if {"id": id} not in same]
            if not same:
                expiry = datetime.now(UTC) + _TOKEN_LIFETIME
                input = {"modelDeploymentId": self._id, "name": TOKEN_NAME, "token": auth.token, "expiresAt": expiry}
                self._client.mutate("createAccessToken", "CreateAccessTokenInput", input, "accessToken { id }")
        if obsolete:
            self._client.mutate("bulkDeleteAccessTokens", "DeleteByIdsInput", {"ids": obsolete}, "deletedIds")

    def _activate(self, revision: str, *, undo: bool = False) -> None:
        input = {"deploymentId": self._require_id(), "revisionId": revision, "undo": undo}
        self._change("activateRevision", "ActivateRevisionInput", input)

    def stop(self, *, wait: bool = True) -> None:
        """Drains and stops every replica. `start` brings the deployment back as it was."""
        self._act("stopDeployment")
        if wait:
            self.wait()

    def restart(self) -> None:
        """Replaces every replica, as after a secret has changed."""
        self._act("restartDeployment")

    def reload_weights(self) -> None:
        self._act("reloadWeights")

    def promote(self, expected_step: int | None = None) -> None:
        """Moves a rollout on by one step, or past its trial. Raises ConflictError unless it is at `expected_step`."""
        query = """mutation($id: ID!, $step: Int) {
          promoteRollout(input: {id: $id}, expectedStep: $step) { changed }
        }"""
        self._client.execute(query, {"id": self._require_id(), "step": expected_step})

    def rollback(self, revision: int | str | None = None) -> None:
        """Returns to a revision by its number or ID; if omitted, to the one that ran before the latest.

        It takes over as soon as it is healthy, with no trial and no step to promote.
        """
        self._activate(self._previous_revision() if revision is None else str(revision), undo=True)

    def _previous_revision(self) -> str:
        deployment = self._fetch("""
          currentRevision { id revisionNumber } latestRevision { id } rollout { from { id } }
          revisions(orderBy: {field: REVISION_NUMBER}, first: 500) { nodes { id revisionNumber } }""")
        if current := deployment["currentRevision"]:
            if current["id"] != deployment["latestRevision"]["id"]:
                return str(current["id"])
            if (before := get(deployment, "rollout.from.id")) not in (None, current["id"]):
                return str(before)
            for revision in deployment["revisions"]["nodes"]:
                if revision["revisionNumber"] < current["revisionNumber"]:
                    return str(revision["id"])
        raise ConflictError("there is no earlier revision to return to")

    def destroy(self, *, wait: bool = True) -> None:
        """Deletes the deployment, and frees its name. (`delete` sends an HTTP request to it.)"""
        self._act("deleteDeployment")
        if wait:
            self.wait()
        self._id = None

    def wait(self, timeout: float | None = None, *, progress: bool | Callable[[Progress], object] = False) -> str:
        """Waits until the deployment has settled, or its rollout awaits `promote`, and returns its status.

        Args:
            timeout: Seconds after which to raise TimeoutError. The change goes on.
            progress: Called with each new state. True prints those to standard error.

        Raises:
            RolloutError: If the rollout failed or was rolled back, or replicas are failing.
        """
        began = reached = time.monotonic()
        shown = None
        while True:
            try:
                state = self._fetch(_STATE)
            except UnavailableError:
                if time.monotonic() - reached > _OUTAGE_TIMEOUT_SECONDS:
                    raise
            else:
                reached = time.monotonic()
                running = state["replicaState"]["running"]
                now = Progress(state["status"], state["statusMessage"], running, state["replicaCount"])
                if now != shown and callable(progress):
                    progress(now)
                elif now != shown and progress:
                    print(f"{state['name']}: {now}", file=sys.stderr)
                shown = now
                if _settled(state):
                    self._raise_if_failed(state)
                    return now.status
            if timeout is not None and time.monotonic() - began >= timeout:
                raise TimeoutError(f"{self._name} has not settled after {timeout} seconds: {shown or 'no answer'}")
            time.sleep(_POLL_SECONDS)

    def _raise_if_failed(self, state: Json) -> None:
        rollout = state["rollout"]
        if rollout and rollout["phase"] in _FAILED_PHASES and rollout["id"] != self._earlier_failure:
            outcome = "failed" if rollout["phase"] == "FAILED" else "was rolled back"
            reason = rollout["message"] or state["statusMessage"]
            raise RolloutError(f"the rollout of {state['name']} {outcome}: {reason}")
        if state["status"] in ("FAILED", "DEGRADED"):
            raise RolloutError(f"{state['name']} is {state['status']}: {state['statusMessage']}")

    def set_env(
        self, new_env: Mapping[str, str], partial: bool = True, *, acknowledged_warnings: Sequence[str] | None = None
    ) -> None:
        """Sets plain variables. Unless `partial`, the other plain ones go. References to secrets stay."""
        entries = arguments.to_variables(new_env)
        self._set_environment({"set": entries, "replace": not partial, "acknowledgedWarnings": acknowledged_warnings})

    def delete_env(self, key: str) -> None:
        """Removes a plain variable."""
        self._remove_variable(key, Env)

    def set_secret(self, secret_name: str, env_name: str | None = None) -> None:
        """Fills a variable from a project secret. It has the secret's name unless `env_name` gives another."""
        self._set_environment({"set": [Secret(secret_name, env_name).to_input()]})

    def delete_secret(self, env_name: str) -> None:
        """Removes a variable that is filled from a secret. The secret itself stays."""
        self._remove_variable(env_name, Secret)

    def _remove_variable(self, name: str, kind: type[Env | Secret]) -> None:
        self._require_id()
        if not any(isinstance(entry, kind) and entry.env_var_name == name for entry in self.env or []):
            raise NotFoundError(f"the deployment has no {'plain' if kind is Env else 'secret'} variable {name!r}")
        self._set_environment({"remove": [name]})

    def _set_environment(self, input: Json) -> None:
        self._change("setEnvironment", "SetEnvironmentInput", {"deploymentId": self._require_id(), **input})

    def download_logs(
        self,
        *,
        job_id: str | None = None,
        timestamps: bool = False,
        tail: int = 100_000,
        path: str | os.PathLike[str] | None = None,
    ) -> str:
        """Writes a replica's last lines to a file, and returns its path.

        Args:
            job_id: The replica's ID or name. It can be left out while there is only one.
            path: `deployment-<name>.log` in the working directory if omitted.
        """
        query = """query($id: ID!, $tail: Int!, $timestamps: Boolean!) {
          replica(id: $id) { logs(tail: $tail, timestamps: $timestamps) }
        }"""
        variables = {"id": self._choose_replica(job_id), "tail": tail, "timestamps": timestamps}
        text = get(self._client.execute(query, variables), "replica.logs") or ""
        file = Path(path or "deployment-" + re.sub(r"[^\w.-]", "_", self._name or "")[:50] + ".log").resolve()
        file.write_text(text if text.endswith("\n") or not text else text + "\n", encoding="utf-8")
        return str(file)

    def _choose_replica(self, wanted: str | None) -> str:
        query = """query($id: ID!, $after: String) {
          replicas(filter: {deploymentId: $id}, includeTerminated: true, first: 500, after: $after) {
            nodes { id name status } pageInfo { hasNextPage endCursor }
          }
        }"""
        replicas = list(self._client.nodes(query, {"id": self._require_id()}))
        if wanted is not None:
            choices = [replica for replica in replicas if wanted in (replica["id"], replica["name"])]
        else:
            choices = [replica for replica in replicas if replica["status"] != "TERMINATED"] or replicas[:1]
        if not choices:
            raise NotFoundError(f"{self._name} has no replica {wanted or 'yet'}")
        if len(choices) > 1:
            ids = ", ".join(replica["id"] for replica in choices)
            raise ValueError(f"{self._name} has {len(choices)} replicas, so pass one as job_id: {ids}")
        return str(choices[0]["id"])

    def export_request_captures(
        self,
        *,
        start: datetime | str,
        end: datetime | str,
        output_dir: str | os.PathLike[str],
        paths: Sequence[str] | None = None,
        include_all_paths: bool = False,
        status_codes: Sequence[int] | None = None,
        strict: bool = False,
        request_timeout: Timeout = 60,
        overwrite: bool = False,
        remote_path: str | None = None,
    ) -> captures.RequestCaptureExportResult:
        """Writes the requests from `start` until before `end` to requests.jsonl, requests.csv and manifest.json.

        Args:
            paths: Only requests to these; /v1/chat/completions if omitted.
            strict: Fail if a body was cut short when it was captured, instead of saying so in its row.
            remote_path: An fsspec URL, such as s3://bucket/folder, to copy the files to.
        """
        query = captures.Query.of(start, end, paths, include_all_paths, status_codes)
        export = captures.Export(self._client, self._fetch("id name projectId"), query, strict, request_timeout)
        return export.run(Path(output_dir), overwrite, remote_path)

    def request(self, method: str, path: str = "", port: int | None = None, **kwargs: Any) -> requests.Response:
        """Sends an HTTP request to a replica, with the client's key. The other arguments are those of requests."""
        target = self._require_id()
        if port is not None and port != self._service().get("port"):
            target += f":{int(port)}"
        return self._client.request(method, f"/d/{target}/{path.removeprefix('/')}", **kwargs)

    def get(self, path: str = "", port: int | None = None, **kwargs: Any) -> requests.Response:
        return self.request("GET", path, port, **kwargs)

    def post(self, path: str = "", port: int | None = None, **kwargs: Any) -> requests.Response:
        return self.request("POST", path, port, **kwargs)

    def put(self, path: str = "", port: int | None = None, **kwargs: Any) -> requests.Response:
        return self.request("PUT", path, port, **kwargs)

    def delete(self, path: str = "", port: int | None = None, **kwargs: Any) -> requests.Response:
        return self.request("DELETE", path, port, **kwargs)


def _to_update(given: Json, current: Json) -> Json:
    base = get(current, "latestRevision.spec") or {}
    input = arguments.to_network(given, base)
    for name, field in {"name": "name", "tags": "tags", "replicas": "replicaCount"}.items():
        if name in given:
            input[field] = given[name]
    if not arguments.changes_nothing(revision := arguments.to_revision(given, base), base):
        input["revision"] = revision
    if "price" in given:
        input["price"] = arguments.to_price(given)
    if policy := to_policy(given, current["policy"]):
        input["defaultDeploymentStrategy"] = policy
    if (scaling := arguments.to_scaling(given, current["scaling"])) is not None:
        input["scaling"] = scaling
    if "options" in given:
        input["options"] = {**current["options"], **given["options"]}
    if "autoscale" in given:
        # The rules that an AutoScaleConfig cannot express stay.
        others = [rule for rule in current["autoScalingRules"]["nodes"] if not metric_of(rule)]
        input["autoScalingRules"] = others + given["autoscale"].to_rules()
    return input


def _settled(state: Json) -> bool:
    if state["status"] == "DEPLOYING":
        automatic = get(state, "rollout.strategy") == "BLUE_GREEN" and get(state, "policy.blueGreen.autoPromote")
        at_trial = get(state, "rollout.step") == 0
        return get(state, "rollout.phase") == "AWAITING_PROMOTION" and (at_trial or not automatic)
    return state["status"] not in ("SCALING", "STOPPING", "DESTROYING")


def _is_id(text: str) -> bool:
    try:
        return str(uuid.UUID(text)) == text.lower()
    except ValueError:
        return False
