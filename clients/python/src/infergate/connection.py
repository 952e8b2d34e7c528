"""Requests to a server. It knows nothing of deployments, so every other module can use it."""

from __future__ import annotations

import json
import os
import uuid
import warnings
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

import requests

from . import errors

Json = dict[str, Any]
Timeout = float | tuple[float, float]

WARNINGS = "warnings { code message }"


class Connection:
    """Finds the server and the key, and calls the API. `Client` documents the arguments."""

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, verify: bool | str = True, timeout: Timeout = 60
    ) -> None:
        local_url = _local_file("url")
        self.url = (url or os.environ.get("INFERGATE_URL") or local_url).rstrip("/").removesuffix("/graphql")
        if not self.url:
            raise errors.UnavailableError(
                "no server has run on this machine; start `infergate serve`, or set INFERGATE_URL and INFERGATE_API_KEY"
            )
        key = (api_key or os.environ.get("INFERGATE_API_KEY", "")).strip()
        # This machine's admin key is sent to no other server.
        if not key and self.url == local_url:
            key = os.environ.get("INFERGATE_ADMIN_KEY", "").strip() or _local_file("admin.key")
        if not key:
            raise errors.UnauthenticatedError(f"there is no key for {self.url}; pass api_key or set INFERGATE_API_KEY")
        self._authorization = f"Bearer {key}"
        self._verify, self._timeout = verify, timeout
        self._session = requests.Session()

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def request(self, method: str, path: str, **kwargs: Any) -> requests.Response:
        """Sends a request to a path of the server with the key, unless it has credentials of its own."""
        # As a plain header the key would lose to ~/.netrc, and the session's `verify` to REQUESTS_CA_BUNDLE.
        kwargs.setdefault("auth", self._authorize)
        kwargs.setdefault("verify", self._verify)
        return self._session.request(method, self.url + path, **kwargs)

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers.setdefault("Authorization", self._authorization)
        return request

    def execute(
        self, query: str, variables: Mapping[str, Any] | None = None, *, timeout: Timeout | None = None
    ) -> Json:
        """Runs a GraphQL query or mutation and returns its data, or raises the exception for its error."""
        body = json.dumps({"query": query, "variables": variables or {}}, default=_to_json)
        headers = {"Content-Type": "application/json", "Accept": "application/json"}
        try:
            response = self.request("POST", "/graphql", data=body, headers=headers, timeout=timeout or self._timeout)
        except requests.RequestException as error:
            raise errors.UnavailableError(f"cannot reach {self.url}: {error}") from error
        try:
            answer = response.json()
        except ValueError:
            answer = None
        if not isinstance(answer, dict) or not ("data" in answer or "errors" in answer):
            kind = errors.UnavailableError if response.status_code >= 500 else errors.InfergateError
            raise kind(f"{self.url}/graphql answered {response.status_code}, and not as Infergate does")
        if answer.get("errors"):
            raise errors.from_response(answer["errors"])
        data: Json = answer["data"]
        return data

    def mutate(self, mutation: str, input_type: str, input: Mapping[str, Any], selection: str) -> Json:
        """Calls a mutation with its `input`, and returns a selection of its payload. Its warnings go to `warnings`."""
        query = f"mutation($input: {input_type}!) {{ {mutation}(input: $input) {{ {selection} }} }}"
        payload: Json = self.execute(query, {"input": input})[mutation]
        for warning in payload.get("warnings", []):
            if warning["code"] not in (input.get("acknowledgedWarnings") or []):
                warnings.warn(f"{warning['code']}: {warning['message']}", stacklevel=4)
        return payload

    def nodes(self, query: str, variables: Mapping[str, Any] | None = None) -> Iterator[Json]:
        """Yields every node of the connection that is a query's one root field.

        The query takes `$after`, and selects `nodes` and `pageInfo { hasNextPage endCursor }`.
        """
        after = None
        while True:
            (page,) = self.execute(query, {**(variables or {}), "after": after}).values()
            yield from page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return
            after = page["pageInfo"]["endCursor"]

    def project_id(self, project: str) -> str:
        """Returns the ID of one of the key's projects, given its name or ID."""
        for found in self.execute("{ viewer { projects { id name } } }")["viewer"]["projects"]:
            if project in found.values():
                return str(found["id"])
        raise errors.NotFoundError(f"there is no project {project!r}")


def camel_case(name: str) -> str:
    """Returns the API's name for one of Python's."""
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def to_input(given: Mapping[str, Any], allowed: type) -> Json:
    """Returns keyword arguments under the API's names. `allowed` is their TypedDict."""
    input = {}
    for name, value in given.items():
        if name not in allowed.__annotations__:
            raise TypeError(f"there is no argument {name!r}")
        input[camel_case(name)] = value.to_input() if hasattr(value, "to_input") else value
    return input


def _local_file(name: str) -> str:
    share = Path(os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share"))
    try:
        return (Path(os.environ.get("INFERGATE_DATA_DIR") or share / "infergate") / name).read_text().strip()
    except OSError:
        return ""


def _to_json(value: object) -> object:
    if isinstance(value, datetime | date):
        return value.isoformat()
    if isinstance(value, Decimal | uuid.UUID | os.PathLike):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")
