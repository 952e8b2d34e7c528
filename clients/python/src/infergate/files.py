"""Files of requests, for batches and trials."""

import json
from collections.abc import Mapping
from typing import Any

import requests

from . import errors
from .connection import Connection

_ERRORS: dict[int, type[errors.InfergateError]] = {
    400: errors.BadInputError,
    401: errors.UnauthenticatedError,
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.LimitExceededError,
    429: errors.LimitExceededError,
}


class RestClient:
    """Calls the routes of /v1, and raises this package's errors."""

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


class Files(RestClient):
    """`Client.files`."""

    def upload(
        self,
        bodies: Mapping[str, Mapping[str, Any]],
        *,
        endpoint: str = "/v1/chat/completions",
        project: str | None = None,
    ) -> str:
        """Stores requests, each under its `custom_id`, and returns the file's ID."""
        lines = ({"custom_id": id, "method": "POST", "url": endpoint, "body": body} for id, body in bodies.items())
        content = "\n".join(json.dumps(line, ensure_ascii=False) for line in lines).encode()
        form = {"files": {"file": ("requests.jsonl", content)}, "data": {"purpose": "batch"}}
        return str(self._send("POST", "files", project, **form).json()["id"])

    def delete(self, id: str) -> None:
        self._send("DELETE", f"files/{id}")
