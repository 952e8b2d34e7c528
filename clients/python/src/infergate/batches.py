"""Batches. Each comes back as a dict with the fields of OpenAI's, whose own client works too."""

import json
import time
from collections.abc import Iterator, Mapping
from typing import Any

import requests

from . import errors
from .connection import Connection, Json

_UNDER_WAY = ("validating", "in_progress", "cancelling")
_ERRORS: dict[int, type[errors.InfergateError]] = {
    400: errors.BadInputError,
    401: errors.UnauthenticatedError,
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.LimitExceededError,
    429: errors.LimitExceededError,
}


class Batches:
    """`Client.batches`: many requests, which run on capacity that would be idle."""

    def __init__(self, client: Connection) -> None:
        self._client = client

    def _send(self, method: str, path: str, project: str | None = None, **kwargs: Any) -> requests.Response:
        try:
            response = self._client.request(
                method, f"/v1/{path}", headers={"OpenAI-Project": project}, timeout=300, **kwargs
            )
        except requests.RequestException as error:
            raise errors.UnavailableError(f"cannot reach {self._client.url}: {error}") from error
        if not response.ok:
            ours = response.headers.get("Content-Type") == "application/json"
            message = response.json()["error"]["message"] if ours else f"the server answered {response.status_code}"
            raise _ERRORS.get(response.status_code, errors.UnavailableError)(message)
        return response

    def create(
        self,
        bodies: Mapping[str, Mapping[str, Any]],
        *,
        endpoint: str = "/v1/chat/completions",
        project: str | None = None,
    ) -> Json:
        """Starts a batch of requests, each given under the `custom_id` that its result will have."""
        lines = ({"custom_id": id, "method": "POST", "url": endpoint, "body": body} for id, body in bodies.items())
        content = "\n".join(json.dumps(line, ensure_ascii=False) for line in lines).encode()
        form = {"files": {"file": ("requests.jsonl", content)}, "data": {"purpose": "batch"}}
        file = self._send("POST", "files", project, **form).json()["id"]
        try:
            batch = {"input_file_id": file, "endpoint": endpoint, "completion_window": "24h"}
            return dict(self._send("POST", "batches", json=batch).json())
        finally:
            self._send("DELETE", f"files/{file}")  # a batch keeps its file for as long as it needs it

    def get(self, id: str) -> Json:
        return dict(self._send("GET", f"batches/{id}").json())

    def list(self, project: str | None = None) -> Iterator[Json]:
        page: Json = {"has_more": True, "last_id": None}
        while page["has_more"]:
            page = self._send("GET", "batches", project, params={"limit": 100, "after": page["last_id"]}).json()
            yield from page["data"]

    def cancel(self, id: str) -> Json:
        return dict(self._send("POST", f"batches/{id}/cancel").json())

    def wait(self, id: str, *, timeout: float | None = None) -> Json:
        """Returns the batch once it has ended, in whatever way."""
        began = time.monotonic()
        while (batch := self.get(id))["status"] in _UNDER_WAY:
            if timeout is not None and time.monotonic() - began > timeout:
                raise TimeoutError(f"the batch {id} is still {batch['status']}")
            time.sleep(0.5)
        return batch

    def results(self, id: str) -> Iterator[Json]:
        """Waits for the batch, and yields its answers and then its errors. An invalid batch raises BadInputError."""
        batch = self.wait(id)
        if batch["errors"] and not batch["request_counts"]["total"]:
            problems = (
                f"line {p['line']}: {p['message']}" if p["line"] else p["message"] for p in batch["errors"]["data"]
            )
            raise errors.BadInputError("\n".join(problems))
        for file in filter(None, (batch["output_file_id"], batch["error_file_id"])):
            with self._send("GET", f"files/{file}/content", stream=True) as content:
                yield from (json.loads(line) for line in content.iter_lines(1 << 20) if line)
