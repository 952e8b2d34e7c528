"""API keys and access tokens. Each comes back as a dict with the API's own field names."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, TypedDict, Unpack

from .connection import WARNINGS, Connection, Json, to_input
from .money import BUDGET, Budget

_LIMITS = f"expiresAt createdAt requestsPerMinute tokensPerMinute maxConcurrency priority {BUDGET}"
_TOKEN = f"id name prefix {_LIMITS}"
_KEY = f"id userName prefix role planOnly createdBy lastUsedAt models project {{ name }} {_LIMITS}"


class Limits(TypedDict, total=False):
    """What a key or a token is held to. In an update, what is left out stays, and None lifts a limit."""

    expires_at: datetime | str | None
    requests_per_minute: int | None
    tokens_per_minute: int | None
    max_concurrency: int | None
    priority: Literal["HIGH", "NORMAL", "LOW"] | None
    budget: Budget | None


class KeyLimits(Limits, total=False):
    """`models` lists those that a CALLER key opens. None stands for all that its project may call."""

    models: Sequence[str] | None


class AccessTokens:
    """`Client.tokens`: credentials that can call one deployment."""

    def __init__(self, client: Connection) -> None:
        self._client = client

    def create(self, deployment: str, *, name: str | None = None, **limits: Unpack[Limits]) -> Json:
        """Makes a token, which needs `expires_at`. Its text is in the field `token`, this once."""
        input = {"modelDeploymentId": deployment, "name": name, **to_input(limits, Limits)}
        made = self._client.mutate(
            "createAccessToken", "CreateAccessTokenInput", input, f"token accessToken {{ {_TOKEN} }} {WARNINGS}"
        )
        return {**made["accessToken"], "token": made["token"]}

    def list(self, deployment: str) -> Iterator[Json]:
        query = f"""query($id: ID!, $after: String) {{
          accessTokens(filter: {{deploymentId: $id}}, first: 200, after: $after) {{
            nodes {{ {_TOKEN} }} pageInfo {{ hasNextPage endCursor }}
          }}
        }}"""
        return self._client.nodes(query, {"id": deployment})

    def update(self, id: str, **limits: Unpack[Limits]) -> Json:
        input = {"id": id, **to_input(limits, Limits)}
        payload = self._client.mutate(
            "updateAccessToken", "UpdateAccessTokenInput", input, f"accessToken {{ {_TOKEN} }} {WARNINGS}"
        )
        return dict(payload["accessToken"])

    def delete(self, id: str) -> None:
        self._client.mutate("deleteAccessToken", "DeleteByIdInput", {"id": id}, "deletedIds")


class ApiKeys:
    """`Client.keys`: credentials for the API and for inference."""

    def __init__(self, client: Connection) -> None:
        self._client = client

    def create(
        self, user: str, role: str, *, project: str | None = None, plan_only: bool = False, **limits: Unpack[KeyLimits]
    ) -> Json:
        """Makes a key. Its text is in the field `key`, this once. With `plan_only` it only reads and plans."""
        input = {
            "userName": user,
            "role": role,
            "projectId": project,
            "planOnly": plan_only,
            **to_input(limits, KeyLimits),
        }
        made = self._client.mutate("createApiKey", "CreateApiKeyInput", input, f"key apiKey {{ {_KEY} }} {WARNINGS}")
        return {**made["apiKey"], "key": made["key"]}

    def list(self, project: str | None = None) -> Iterator[Json]:
        query = f"""query($project: ID, $after: String) {{
          apiKeys(projectId: $project, first: 200, after: $after) {{
            nodes {{ {_KEY} }} pageInfo {{ hasNextPage endCursor }}
          }}
        }}"""
        return self._client.nodes(query, {"project": project})

    def update(self, id: str, **limits: Unpack[KeyLimits]) -> Json:
        input = {"id": id, **to_input(limits, KeyLimits)}
        return dict(
            self._client.mutate("updateApiKey", "UpdateApiKeyInput", input, f"apiKey {{ {_KEY} }} {WARNINGS}")["apiKey"]
        )

    def delete(self, id: str) -> None:
        self._client.mutate("deleteApiKey", "DeleteByIdInput", {"id": id}, "deletedIds")
