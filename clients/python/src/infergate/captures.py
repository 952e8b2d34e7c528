"""The export of captured requests."""

from __future__ import annotations

import csv
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from .connection import Connection, Json, Timeout
from .errors import InfergateError

# The manifest comes last, so that files beside a manifest are whole and belong to it.
_FILES = {"csv": "requests.csv", "jsonl": "requests.jsonl", "manifest": "manifest.json"}
_COLUMNS = (
    "request_id",
    "received_at",
    "status_code",
    "method",
    "path",
    "latency_ms",
    "resource_id",
    "captured",
    "request_body_size",
    "response_body_size",
    "request_body",
    "response_body",
    "raw_content",
    "content_missing",
    "content_error",
    "x_request_id",
    "caller",
    "outcome",
)
# Each capture has its bodies, so pages are small.
_PAGE_SIZE = 100
_PAGE = """
query($id: ID!, $start: DateTime!, $end: DateTime!, $paths: [String!], $codes: [Int!], $size: Int, $before: String) {
  deployment(id: $id) {
    requestCaptures(last: $size, before: $before, filter: {
      receivedAt: {before: $end}, NOT: {receivedAt: {before: $start}}, path: {in: $paths}, statusCode: {in: $codes}
    }) {
      nodes {
        id receivedAt statusCode method path latencyMs replicaId
        requestBodySize responseBodySize requestBody responseBody truncated requestId caller outcome
      }
      pageInfo { hasPreviousPage startCursor }
    }
  }
}"""
# What a spreadsheet takes for the start of a formula, with the full-width forms.
_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


@dataclass(frozen=True)
class RequestCaptureExportResult:
    output_dir: Path
    manifest_path: Path
    csv_path: Path
    jsonl_path: Path
    row_count: int
    captured_count: int
    uncaptured_count: int
    missing_content_count: int
    content_error_count: int
    uploaded_artifacts: dict[str, str] | None


@dataclass(frozen=True)
class Query:
    """Which requests to export, in the manifest's words."""

    start: str
    end: str
    paths: list[str] | None
    include_all_paths: bool
    status_codes: list[int] | None

    @classmethod
    def of(
        cls,
        start: datetime | str,
        end: datetime | str,
        paths: Sequence[str] | None,
        include_all_paths: bool,
        status_codes: Sequence[int] | None,
    ) -> Query:
        if paths is not None and include_all_paths:
            raise ValueError("give either paths or include_all_paths")
        if paths is not None and (isinstance(paths, str) or not paths):
            raise ValueError("paths must be a list of at least one path")
        chosen = None if include_all_paths else list(paths or ["/v1/chat/completions"])
        codes = None if status_codes is None else list(status_codes)
        return cls(_timestamp(start), _timestamp(end), chosen, include_all_paths, codes)


def _timestamp(moment: datetime | str) -> str:
    """Takes a datetime without a zone for local time, as Python does."""
    if isinstance(moment, str):
        return moment
    return (moment if moment.tzinfo else moment.astimezone()).isoformat()


@dataclass
class Export:
    client: Connection
    deployment: Json
    query: Query
    strict: bool
    timeout: Timeout
    pages: int = 0
    rows: int = 0
    captured: int = 0
    truncated: int = 0

    def run(self, directory: Path, overwrite: bool, remote_path: str | None) -> RequestCaptureExportResult:
        directory = directory.resolve()
        local = {kind: directory / name for kind, name in _FILES.items()}
        remote = None if remote_path is None else _Remote(remote_path)
        if not overwrite:
            existing = [str(path) for path in local.values() if path.exists()] + (remote.existing() if remote else [])
            if existing:
                raise FileExistsError(f"{existing[0]} exists; pass overwrite=True, or choose another place")

        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=directory) as name:
            staged = {kind: Path(name) / file for kind, file in _FILES.items()}
            self._write_rows(staged["csv"], staged["jsonl"])
            manifest = self._manifest(local)
            _write_manifest(staged["manifest"], manifest)
            local["manifest"].unlink(missing_ok=True)
            for kind in _FILES:
                staged[kind].chmod(0o600)
                staged[kind].replace(local[kind])
            # A failed upload leaves the local export whole, with a manifest that claims no upload.
            if remote:
                _write_manifest(staged["manifest"], manifest | {"uploaded_artifacts": remote.urls})
                remote.upload(local | {"manifest": staged["manifest"]})
                staged["manifest"].chmod(0o600)
                staged["manifest"].replace(local["manifest"])

        uploaded = remote.urls if remote else None
        return RequestCaptureExportResult(
            directory, local["manifest"], local["csv"], local["jsonl"], uploaded_artifacts=uploaded, **self._counts()
        )

    def _write_rows(self, csv_path: Path, jsonl_path: Path) -> None:
        # A body's JSON can hold half a surrogate pair, which is then written as its JSON escape.
        text: Json = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
        with csv_path.open("w", **text) as table, jsonl_path.open("w", **text) as lines:
            writer = csv.writer(table)
            writer.writerow(_COLUMNS)
            for capture in self._captures():
                record = self._record(capture)
                writer.writerow(_cell(record[column]) for column in _COLUMNS)
                lines.write(_compact(record) + "\n")
            for file in (table, lines):
                file.flush()
                os.fsync(file.fileno())

    def _captures(self) -> Iterator[Json]:
        """Goes from the oldest to the newest, a page at a time."""
        query = self.query
        variables: Json = {"id": self.deployment["id"], "size": _PAGE_SIZE, "start": query.start, "end": query.end}
        variables |= {"paths": query.paths, "codes": query.status_codes}
        while True:
            page = self.client.execute(_PAGE, variables, timeout=self.timeout)["deployment"]["requestCaptures"]
            self.pages += 1
            yield from reversed(page["nodes"])
            if not page["pageInfo"]["hasPreviousPage"]:
                return
            variables["before"] = page["pageInfo"]["startCursor"]

    def _record(self, capture: Json) -> Json:
        captured = capture["requestBody"] is not None or capture["responseBody"] is not None
        error = "a body was cut short when it was captured" if capture["truncated"] else None
        if error and self.strict:
            raise InfergateError(f"request {capture['id']}: {error}; without strict its row says so")
        self.rows += 1
        self.captured += captured
        self.truncated += capture["truncated"]
        return {
            "request_id": capture["id"],
            "received_at": capture["receivedAt"],
            "status_code": capture["statusCode"],
            "method": capture["method"],
            "path": capture["path"],
            "latency_ms": capture["latencyMs"],
            "resource_id": capture["replicaId"],
            "captured": captured,
            "request_body_size": capture["requestBodySize"],
            "response_body_size": capture["responseBodySize"],
            "request_body": _body(capture["requestBody"]),
            "response_body": _body(capture["responseBody"]),
            "raw_content": None,
            "content_missing": False,
            "content_error": error,
            "x_request_id": capture["requestId"],
            "caller": capture["caller"],
            "outcome": capture["outcome"],
        }

    def _counts(self) -> dict[str, int]:
        return {
            "row_count": self.rows,
            "captured_count": self.captured,
            "uncaptured_count": self.rows - self.captured,
            "missing_content_count": 0,
            "content_error_count": self.truncated,
        }

    def _manifest(self, local: dict[str, Path]) -> Json:
        return {
            "teamspace_id": self.deployment["projectId"],
            "deployment_id": self.deployment["id"],
            "deployment_name": self.deployment["name"],
            "page_size": _PAGE_SIZE,
            "pages_fetched": self.pages,
            "artifacts": {"csv": str(local["csv"]), "jsonl": str(local["jsonl"])},
            **asdict(self.query),
            **self._counts(),
        }


class _Remote:
    """A folder of any file system that fsspec knows."""

    def __init__(self, url: str) -> None:
        try:
            import fsspec
        except ImportError as error:
            raise ImportError("remote_path needs fsspec: pip install 'infergate[remote]'") from error
        self._system, folder = fsspec.core.url_to_fs(url)
        self._folder = folder.rstrip("/")
        self.urls = {kind: f"{url.rstrip('/')}/{name}" for kind, name in _FILES.items()}

    def _path(self, kind: str) -> str:
        return f"{self._folder}/{_FILES[kind]}"

    def existing(self) -> list[str]:
        return [url for kind, url in self.urls.items() if self._system.exists(self._path(kind))]

    def upload(self, files: dict[str, Path]) -> None:
        self._system.makedirs(self._folder, exist_ok=True)
        if self._system.exists(self._path("manifest")):
            self._system.rm_file(self._path("manifest"))
        for kind in _FILES:
            self._system.put_file(str(files[kind]), self._path(kind))


def _write_manifest(path: Path, manifest: Json) -> None:
    path.write_text(json.dumps(manifest, indent=2, sort_keys=True) + "\n", encoding="utf-8")


def _body(text: str | None) -> Any:
    """Returns a body's JSON object or list, or else its text, as for an event stream."""
    try:
        value = json.loads(text or "", parse_constant=_refuse)
        _compact(value)
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, dict | list) else text


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def _compact(value: object) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    # Some readers end a line at these.
    return text.replace("\u2028", r"\u2028").replace("\u2029", r"\u2029").replace("\x85", r"\u0085")


def _cell(value: object) -> str:
    """Writes a value for a spreadsheet, which would run text that begins like a formula."""
    if value is None:
        return ""
    if not isinstance(value, str):
        return _compact(value)
    return "'" + value if value.startswith(("\t", "\r", "\n")) or value.lstrip().startswith(_FORMULA) else value
