"""What can be read of a deployment. Each property asks the server, and is None until the deployment exists."""

from __future__ import annotations

import shlex
from typing import Any

from .arguments import command_of, get, service_of
from .connection import Connection, Json
from .errors import NotFoundError
from .money import PRICE, Price, read_price
from .policy import POLICY, ROLLOUT, Guard, Trial
from .rules import RULE_INPUT
from .settings import (
    ApiKeyAuth,
    Auth,
    AutoScaleConfig,
    BasicAuth,
    Env,
    ExecHealthCheck,
    HttpHealthCheck,
    ReleaseStrategy,
    Secret,
    TokenAuth,
    read_autoscale,
    read_health_check,
    read_strategy,
    read_variable,
)

# TOKEN_NAME marks the access token that stands for a TokenAuth.
TOKEN_NAME = "TokenAuth"
SCALING = """scaling { minReplicas maxReplicas idleSeconds minAwakeSeconds priority
  schedules { cron timeZone durationSeconds minReplicas } }"""
RULES = f"autoScalingRules(first: 500) {{ nodes {{ {RULE_INPUT} }} }}"
OPTIONS = """options { startTimeoutSeconds progressDeadlineSeconds maxRetries drainTimeoutSeconds holdTimeoutSeconds
  requestTimeoutSeconds revisionHistoryLimit routing capture { sampleRate bodies retentionDays }
  maxAttempts stallTimeoutSeconds maxConcurrency queueTimeoutSeconds }"""
TOKENS = "accessTokens(first: 500) { nodes { id name } }"


class Properties:
    _client: Connection
    _id: str | None
    _name: str | None
    _project: str | None

    def _require_id(self) -> str:
        if self._id is None:
            raise NotFoundError(f"the deployment {self._name!r} does not exist yet; call start() first")
        return self._id

    def _fetch(self, selection: str) -> Json:
        query = f"query($id: ID!) {{ deployment(id: $id) {{ {selection} }} }}"
        deployment: Json | None = self._client.execute(query, {"id": self._require_id()})["deployment"]
        if deployment is None:
            raise NotFoundError(f"the deployment {self._name!r} no longer exists")
        return deployment

    def _read(self, path: str) -> Any:
        """Returns the field at a path with dots."""
        if self._id is None:
            return None
        return get(self._fetch(path.replace(".", " { ") + " }" * path.count(".")), path)

    def _spec_value(self, path: str) -> Any:
        """Returns a part of the latest revision's spec."""
        return get(self._read("latestRevision.spec"), path)

    def _service(self) -> Json:
        return service_of(self._read("latestRevision.spec") or {})[1]

    def _text(self, path: str) -> str | None:
        value: str | None = self._read(path)
        return value

    def _count(self, path: str) -> int | None:
        value: int | None = self._read(path)
        return value

    @property
    def id(self) -> str | None:
        return self._id

    @property
    def name(self) -> str | None:
        """The `model` of an inference request."""
        self._name = self._text("name") or self._name
        return self._name

    @property
    def project(self) -> str | None:
        return self._project

    teamspace = project

    @property
    def status(self) -> str | None:
        """A DeploymentStatus, such as READY."""
        return self._text("status")

    @property
    def status_message(self) -> str | None:
        return self._text("statusMessage")

    @property
    def is_started(self) -> bool:
        """Whether the deployment exists, stopped or not."""
        return self._id is not None

    @property
    def is_stopped(self) -> bool | None:
        status = self.status
        return None if status is None else status in ("STOPPING", "STOPPED")

    @property
    def replicas(self) -> int | None:
        """How many replicas it has while it is awake."""
        return self._count("replicaCount")

    @property
    def min_replicas(self) -> int | None:
        return self._count("scaling.minReplicas")

    @property
    def max_replicas(self) -> int | None:
        return self._count("scaling.maxReplicas")

    @property
    def pending_replicas(self) -> int | None:
        return self._count("replicaState.pending")

    @property
    def running_replicas(self) -> int | None:
        return self._count("replicaState.running")

    @property
    def failing_replicas(self) -> int | None:
        return self._count("replicaState.failing")

    @property
    def deleting_replicas(self) -> int | None:
        return self._count("replicaState.deleting")

    @property
    def urls(self) -> list[str] | None:
        urls: list[str] | None = self._read("urls")
        return urls

    @property
    def ports(self) -> list[int] | None:
        """The serving port if the revision names one, then the further ones."""
        further: list[int] | None = self._read("networkAccess.ports")
        if further is None:
            return None
        serving = self._service().get("port")
        return further if serving is None else [serving, *(port for port in further if port != serving)]

    @property
    def auth(self) -> Auth | None:
        """How callers get in; None if the deployment is public. Passwords and tokens cannot be read back."""
        if self._id is None:
            return None
        deployment = self._fetch(f"networkAccess {{ openToPublic basicAuthUsername }} {TOKENS}")
        if deployment["networkAccess"]["openToPublic"]:
            return None
        if username := deployment["networkAccess"]["basicAuthUsername"]:
            return BasicAuth(username, None)
        if any(token["name"] == TOKEN_NAME for token in deployment["accessTokens"]["nodes"]):
            return TokenAuth(None)
        return ApiKeyAuth()

    @property
    def autoscale(self) -> AutoScaleConfig | None:
        if self._id is None:
            return None
        deployment = self._fetch(f"{SCALING} {RULES}")
        return read_autoscale(deployment["scaling"], deployment["autoScalingRules"]["nodes"][::-1])

    @property
    def release_strategy(self) -> ReleaseStrategy | None:
        if self._id is None:
            return None
        return read_strategy(self._fetch(POLICY)["policy"])

    @property
    def guard(self) -> Guard | None:
        return None if self._id is None else Guard.read(self._fetch(POLICY)["policy"]["guard"])

    @property
    def trial(self) -> Trial | None:
        return None if self._id is None else Trial.read(self._fetch(POLICY)["policy"]["trial"])

    @property
    def rollout(self) -> Json | None:
        """The latest rollout, with both revisions' figures and its trial's verdict, under the API's own names."""
        return None if self._id is None else self._fetch(ROLLOUT)["rollout"]

    @property
    def disagreements(self) -> list[Json] | None:
        """The requests that the latest trial's revisions answered differently, the worst first."""
        selection = "rollout { trial { disagreements { reason request current candidate } } }"
        pairs: list[Json] | None = get(self._id and self._fetch(selection), "rollout.trial.disagreements")
        return pairs

    @property
    def release_id(self) -> str | None:
        """The ID of the latest revision, which the properties below describe."""
        return self._text("latestRevision.id")

    @property
    def revision_number(self) -> int | None:
        return self._count("latestRevision.revisionNumber")

    @property
    def env(self) -> list[Env | Secret] | None:
        if self._id is None:
            return None
        deployment = self._fetch("latestRevision { environ { name value secret } }")
        return [read_variable(entry) for entry in get(deployment, "latestRevision.environ") or []]

    @property
    def health_check(self) -> HttpHealthCheck | ExecHealthCheck | None:
        return read_health_check(self._service().get("healthCheck", {}))

    @property
    def model(self) -> str | None:
        return self._text("latestRevision.model")

    @property
    def image(self) -> str | None:
        return self._text("latestRevision.image.reference")

    @property
    def entrypoint(self) -> str | None:
        """The program with all its arguments, if it replaces the image's own."""
        words = self._service().get("startCommand")
        return shlex.join(words) if words else None

    @property
    def command(self) -> str | None:
        return command_of(self._service())

    @property
    def cloud_account(self) -> str | None:
        """The resource group."""
        return self._text("resourceGroup")

    @property
    def quantity(self) -> int | None:
        """The pods in one replica."""
        return self._count("latestRevision.clusterSize")

    @property
    def include_credentials(self) -> bool | None:
        return None if self._id is None else bool(self._spec_value("modelRuntimeConfig.includeCredentials"))

    @property
    def options(self) -> Json | None:
        """Its timeouts, routing, retries and queue, as fields of DeploymentOptions."""
        return None if self._id is None else dict(self._fetch(OPTIONS)["options"])

    @property
    def price(self) -> Price | None:
        return None if self._id is None else read_price(self._fetch(PRICE)["price"])

    @property
    def shared_with(self) -> list[str] | None:
        """The names of the other projects that may call it."""
        if self._id is None:
            return None
        return [p["name"] for p in self._fetch("networkAccess { sharedWith { name } }")["networkAccess"]["sharedWith"]]
