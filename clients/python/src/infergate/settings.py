"""The values that `start` and `update` take. Each knows its own shape in the API.

Whatever is None is not sent, so the server's default holds.
"""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from .connection import Json
from .policy import to_budget


@dataclass(frozen=True)
class Env:
    """A variable with a plain value."""

    name: str
    value: str

    @property
    def env_var_name(self) -> str:
        return self.name

    def to_input(self) -> Json:
        return {"name": self.name, "value": self.value}


@dataclass(frozen=True)
class Secret:
    """A variable that is filled from the project secret `name`. It is called `env_name`, or else `name`."""

    name: str
    env_name: str | None = None

    @property
    def env_var_name(self) -> str:
        return self.env_name or self.name

    def to_input(self) -> Json:
        return {"name": self.env_var_name, "secret": self.name}


def read_variable(entry: Json) -> Env | Secret:
    if entry["secret"] is None:
        return Env(entry["name"], entry["value"])
    return Secret(entry["secret"], None if entry["secret"] == entry["name"] else entry["name"])


@dataclass(frozen=True)
class BasicAuth:
    """Lets callers in by HTTP basic authentication. Read back, the password is None."""

    username: str
    password: str | None = field(repr=False)


@dataclass(frozen=True)
class TokenAuth:
    """Lets callers in by a bearer token of 24 characters or more. Read back, the token is None."""

    token: str | None = field(repr=False)


@dataclass(frozen=True)
class ApiKeyAuth:
    """Lets callers in by the project's API keys alone. Those work with the other kinds too."""


Auth = BasicAuth | TokenAuth | ApiKeyAuth


@dataclass(frozen=True, kw_only=True)
class _HealthCheck:
    initial_delay_seconds: float | None = None
    interval_seconds: float | None = None
    timeout_seconds: float | None = None
    failure_threshold: int | None = None

    def to_input(self) -> Json:
        return {
            "initialDelay": self.initial_delay_seconds,
            "interval": self.interval_seconds,
            "maxWaitTime": self.timeout_seconds,
            "maxRetries": self.failure_threshold,
        }


@dataclass(frozen=True)
class HttpHealthCheck(_HealthCheck):
    """A replica is healthy while a GET of `path` succeeds."""

    path: str
    port: int | None = None

    def to_input(self) -> Json:
        return {**super().to_input(), "path": self.path, "port": self.port}


@dataclass(frozen=True)
class ExecHealthCheck(_HealthCheck):
    """A replica is healthy while a shell command succeeds in it."""

    command: str

    def to_input(self) -> Json:
        return {**super().to_input(), "command": ["sh", "-c", self.command]}


def read_health_check(check: Json) -> HttpHealthCheck | ExecHealthCheck | None:
    times = {
        "initial_delay_seconds": check.get("initialDelay"),
        "interval_seconds": check.get("interval"),
        "timeout_seconds": check.get("maxWaitTime"),
        "failure_threshold": check.get("maxRetries"),
    }
    match check:
        case {"command": ["sh", "-c", line]}:
            return ExecHealthCheck(line, **times)
        case {"command": list(words)}:
            return ExecHealthCheck(shlex.join(words), **times)
        case {"path": path}:
            return HttpHealthCheck(path, check.get("port"), **times)
    return None


@dataclass(frozen=True)
class RollingUpdateReleaseStrategy:
    """Replaces replicas a few at a time. An int is a count, and a float a fraction of the replicas."""

    max_surge: int | float = 1
    max_unavailable: int | float = 0

    def to_input(self) -> Json:
        budgets = {"maxSurge": to_budget(self.max_surge), "maxUnavailable": to_budget(self.max_unavailable)}
        return {"type": "ROLLING", "rollingUpdate": budgets}


@dataclass(frozen=True)
class BlueGreenReleaseStrategy:
    """Starts a whole new set of replicas, and switches to it at `promote()` or by itself."""

    auto_promote: bool = False
    promote_delay_seconds: int = 0

    def to_input(self) -> Json:
        config = {"autoPromote": self.auto_promote, "promoteDelaySeconds": self.promote_delay_seconds}
        return {"type": "BLUE_GREEN", "blueGreen": config}


@dataclass(frozen=True)
class CanaryReleaseStrategy:
    """Shifts traffic in steps, each a share and the seconds to hold it. None waits for `promote()`."""

    steps: Sequence[tuple[float, int | None]]

    def to_input(self) -> Json:
        steps = [{"trafficRatio": share, "holdSeconds": seconds} for share, seconds in self.steps]
        return {"type": "CANARY", "canary": {"steps": steps}}


ReleaseStrategy = RollingUpdateReleaseStrategy | BlueGreenReleaseStrategy | CanaryReleaseStrategy


def read_strategy(policy: Json) -> ReleaseStrategy:
    if policy["strategy"] == "BLUE_GREEN":
        return BlueGreenReleaseStrategy(policy["blueGreen"]["autoPromote"], policy["blueGreen"]["promoteDelaySeconds"])
    if policy["strategy"] == "CANARY":
        return CanaryReleaseStrategy([(s["trafficRatio"], s["holdSeconds"]) for s in policy["canary"]["steps"]])
    surge, unavailable = (
        float(budget["percent"]) if budget["count"] is None else budget["count"]
        for budget in (policy["rollingUpdate"]["maxSurge"], policy["rollingUpdate"]["maxUnavailable"])
    )
    return RollingUpdateReleaseStrategy(surge, unavailable)


METRICS = {
    "CPU": ("KERNEL", "cpu_util"),
    "GPU": ("KERNEL", "gpu_util"),
    "RPM": ("GATEWAY", "requests_per_minute"),
    "CONCURRENCY": ("GATEWAY", "concurrency"),
}


@dataclass(frozen=True)
class AutoScalingMetric:
    """A value at which to hold each replica: CPU or GPU in percent, RPM, or CONCURRENCY."""

    name: str
    target: float


@dataclass(frozen=True)
class AutoScaleConfig:
    """Bounds for the replica count, and the metrics that move it: `metric` and `threshold`, or `target_metrics`.

    With `min_replicas=0` the deployment goes to zero after `idle_threshold_seconds` without a request.
    """

    min_replicas: int | None = None
    max_replicas: int | None = None
    metric: str | None = None
    threshold: float | None = None
    target_metrics: Sequence[AutoScalingMetric] | None = None
    idle_threshold_seconds: int | str | None = None
    scale_up_cooldown_seconds: int | str | None = None
    scale_down_cooldown_seconds: int | str | None = None

    def to_scaling(self) -> Json:
        idle = None if self.idle_threshold_seconds is None else int(self.idle_threshold_seconds)
        return {"minReplicas": self.min_replicas, "maxReplicas": self.max_replicas, "idleSeconds": idle}

    def to_rules(self) -> list[Json]:
        targets = list(self.target_metrics or [])
        if self.metric is not None or self.threshold is not None:
            if self.metric is None or self.threshold is None or self.target_metrics is not None:
                raise ValueError("give either metric and threshold, or target_metrics")
            targets = [AutoScalingMetric(self.metric, self.threshold)]
        window = self._window()
        if window and not targets:
            raise ValueError("the cooldowns need a metric to act on")
        rules = []
        for target in targets:
            if target.name.upper() not in METRICS:
                raise ValueError(f"the metric is {target.name!r}, but must be one of {', '.join(METRICS)}")
            source, name = METRICS[target.name.upper()]
            rules.append({"metricSource": source, "metricName": name, "target": target.target, **window})
        return rules

    def _window(self) -> Json:
        up, down = self.scale_up_cooldown_seconds, self.scale_down_cooldown_seconds
        if up is None and down is None:
            return {}
        if up is None or down is None or int(up) != int(down):
            raise ValueError("a rule has one time window for both directions, so give both cooldowns the same value")
        return {"timeWindow": int(up)}


def metric_of(rule: Json) -> str | None:
    """Returns the name of a rule's metric, if AutoScaleConfig can express the rule."""
    if rule["target"] is None or rule["prefill"]:
        return None
    return next((name for name, known in METRICS.items() if known == (rule["metricSource"], rule["metricName"])), None)


def read_autoscale(scaling: Json, rules: list[Json]) -> AutoScaleConfig | None:
    known = [(name, rule) for rule in rules if (name := metric_of(rule))]
    if not known and all(scaling[key] is None for key in ("minReplicas", "maxReplicas", "idleSeconds")):
        return None
    targets = [AutoScalingMetric(name, float(rule["target"])) for name, rule in known]
    single = targets[0] if len(targets) == 1 else None
    window = known[0][1]["timeWindow"] if known else None
    return AutoScaleConfig(
        min_replicas=scaling["minReplicas"],
        max_replicas=scaling["maxReplicas"],
        metric=single.name if single else None,
        threshold=single.target if single else None,
        target_metrics=targets if len(targets) > 1 else None,
        idle_threshold_seconds=scaling["idleSeconds"],
        scale_up_cooldown_seconds=window,
        scale_down_cooldown_seconds=window,
    )
