"""What checks a rollout, beside its strategy."""

from __future__ import annotations

from dataclasses import asdict, dataclass, fields
from typing import Literal, Self

from .connection import Json, camel_case

POLICY = """policy {
  strategy
  rollingUpdate { maxSurge { count percent } maxUnavailable { count percent } }
  blueGreen { autoPromote promoteDelaySeconds }
  canary { steps { trafficRatio holdSeconds } }
  guard { maxErrorRate maxLatencyRatio maxTokenTimeRatio minRequests }
  trial { source fileId requests timeoutSeconds maxErrorRate maxLatencyRatio minAgreement }
}"""
_FIGURES = "{ requests errorRate ttftP95Seconds tokenTimeP95Seconds }"
ROLLOUT = f"""rollout {{
  id phase strategy step stepCount trafficRatio message startedAt endedAt
  from {{ revisionNumber }} to {{ revisionNumber }} fromFigures {_FIGURES} toFigures {_FIGURES}
  trial {{ verdict message requests agreement current {_FIGURES} candidate {_FIGURES} }}
}}"""


@dataclass(frozen=True)
class _Part:
    def to_input(self) -> Json:
        return {camel_case(name): value for name, value in asdict(self).items() if value is not None}

    @classmethod
    def read(cls, part: Json | None) -> Self | None:
        return None if part is None else cls(**{f.name: part[camel_case(f.name)] for f in fields(cls)})


@dataclass(frozen=True, kw_only=True)
class Guard(_Part):
    """Rolls back if live requests to the new revision fail, or are so many times as slow as before."""

    max_error_rate: float | None = None
    max_latency_ratio: float | None = None
    max_token_time_ratio: float | None = None
    min_requests: int | None = None


@dataclass(frozen=True)
class Trial(_Part):
    """Compares both revisions' answers before the new one answers any caller. `Client.files` gives a `file_id`."""

    source: Literal["MIRROR", "CAPTURES", "FILE"]
    file_id: str | None = None
    requests: int | None = None
    timeout_seconds: int | None = None
    max_error_rate: float | None = None
    max_latency_ratio: float | None = None
    min_agreement: float | None = None


def to_policy(given: Json, current: Json | None) -> Json | None:
    """Lays the arguments over the current policy. Returns None if none of them is about it."""
    if not given.keys() & {"release_strategy", "guard", "trial", "max_surge", "max_unavailable"}:
        return None
    policy = without_nulls(current or {"strategy": "ROLLING"})
    policy["type"] = policy.pop("strategy")
    if "release_strategy" in given:
        policy |= {"blueGreen": None, "canary": None, **given["release_strategy"].to_input()}
    for name in given.keys() & {"guard", "trial"}:
        policy[name] = given[name].to_input() if given[name] else None
    for name in given.keys() & {"max_surge", "max_unavailable"}:
        policy["rollingUpdate"] = {**policy.get("rollingUpdate", {}), camel_case(name): to_budget(given[name])}
    return policy


def without_nulls(read: Json) -> Json:
    """Turns an object that was read into an input."""
    return {k: without_nulls(v) if isinstance(v, dict) else v for k, v in read.items() if v is not None}


def to_budget(amount: float) -> Json:
    """An int is a count of replicas, and a float a fraction of them."""
    return {"count" if isinstance(amount, int) else "percent": amount}
