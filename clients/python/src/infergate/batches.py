"""Batches. Each comes back as a dict with the fields of OpenAI's, whose own client works too."""

import json
import time
from collections.abc import Iterator, Mapping
from typing import Any

from . import errors
from .connection import Json
from .files import Files, RestClient

_UNDER_WAY = ("validating", "in_progress", "cancelling")


class Batches(RestClient):
    """`Client.batches`: many requests, which run on capacity that would be idle."""

    def create(
        self,
        bodies: Mapping[str, Mapping[str, Any]],
        *,
        endpoint: str = "/v1/chat/completions",
        project: str | None = None,
    ) -> Json:
        """Starts a batch of requests, each given under the `custom_id` that its result will have."""
        files = Files(self._client)
        file = files.upload(bodies, endpoint=endpoint, project=project)
        try:
            batch = {"input_file_id": file, "endpoint": endpoint, "completion_window": "24h"}
            return dict(self._send("POST", "batches", json=batch).json())
        finally:
            files.delete(file)  # a batch keeps its file for as long as it needs it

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
