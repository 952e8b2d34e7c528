"""Autoscaling rules of any shape. Each comes back as a dict with the API's own field names."""

from collections.abc import Iterator
from typing import Literal, TypedDict, Unpack

from .connection import WARNINGS, Connection, Json, to_input

# These have the shape of an AutoScalingRuleInput.
RULE_INPUT = """metricSource metricName minThreshold maxThreshold target stepSize timeWindow
  minReplicas maxReplicas prefill"""
_RULE = f"id {RULE_INPUT} currentValue statusMessage"
_PAYLOAD = f"rule {{ {_RULE} }} {WARNINGS}"


class RuleSettings(TypedDict, total=False):
    """A rule has a target or thresholds. In an update, what is left out stays, and None removes a bound."""

    target: float | None
    min_threshold: float | None
    max_threshold: float | None
    step_size: int
    time_window: int
    min_replicas: int | None
    max_replicas: int | None


class Rules:
    """`Client.rules`. For the usual ones, `Deployment.update(autoscale=...)` is shorter."""

    def __init__(self, client: Connection) -> None:
        self._client = client

    def create(
        self,
        deployment: str,
        source: Literal["GATEWAY", "INFERENCE_FRAMEWORK", "KERNEL", "PROMETHEUS"],
        metric: str,
        *,
        prefill: bool = False,
        **settings: Unpack[RuleSettings],
    ) -> Json:
        input = {"deploymentId": deployment, "metricSource": source, "metricName": metric, "prefill": prefill}
        input |= to_input(settings, RuleSettings)
        return dict(self._client.mutate("createAutoScalingRule", "CreateAutoScalingRuleInput", input, _PAYLOAD)["rule"])

    def list(self, deployment: str) -> Iterator[Json]:
        query = f"""query($id: ID!, $after: String) {{
          autoScalingRules(filter: {{deploymentId: $id}}, first: 200, after: $after) {{
            nodes {{ {_RULE} }} pageInfo {{ hasNextPage endCursor }}
          }}
        }}"""
        return self._client.nodes(query, {"id": deployment})

    def update(self, id: str, **settings: Unpack[RuleSettings]) -> Json:
        input = {"id": id, **to_input(settings, RuleSettings)}
        return dict(self._client.mutate("updateAutoScalingRule", "UpdateAutoScalingRuleInput", input, _PAYLOAD)["rule"])

    def delete(self, id: str) -> None:
        self._client.mutate("deleteAutoScalingRule", "DeleteByIdInput", {"id": id}, "deletedIds")
