import csv
import json
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import fsspec
import pytest
from options import set_options

from infergate import BadInputError, Client, Deployment, InfergateError, RequestCaptureExportResult

CHATS = 103


def test_export(deployment: Deployment, client: Client, tmp_path: Path) -> None:
    began = datetime.now(UTC)
    deployment.start(engine="simulator", extra_vllm_args=["--token-delay=0"])
    set_options(client, deployment, {"capture": {}})
    deployment.wait(90)
    for number in range(CHATS):
        chat = {"messages": [{"role": "user", "content": f'"번호",\n{number}'}], "max_tokens": 1}
        deployment.post("v1/chat/completions", json={"model": deployment.name, **chat}).raise_for_status()
    deployment.post("other", data=" =1+1")
    deployment.post("other", data='{"half a pair": "\\ud800"}')
    deployment.post("v1/completions", json={"prompt": "Hi", "max_tokens": 1, "user": "x" * (4 << 20)})
    count = "query($id: ID!) { deployment(id: $id) { requestCaptures { totalCount } } }"
    deadline = time.monotonic() + 90
    while client.execute(count, {"id": deployment.id})["deployment"]["requestCaptures"]["totalCount"] < CHATS + 3:
        assert time.monotonic() < deadline
        time.sleep(0.1)

    def export(**options: Any) -> RequestCaptureExportResult:
        span: dict[str, Any] = {"start": began, "end": datetime.now() + timedelta(minutes=1)}
        return deployment.export_request_captures(output_dir=tmp_path / "out", **(span | options))

    result = export(remote_path="memory://exports/first")
    records = [json.loads(line) for line in result.jsonl_path.read_text().splitlines()]
    assert [r["request_body"]["messages"][0]["content"] for r in records] == [f'"번호",\n{n}' for n in range(CHATS)]
    assert records[0]["response_body"]["usage"]["completion_tokens"] == 1
    manifest = json.loads(result.manifest_path.read_text())
    assert [manifest["row_count"], manifest["pages_fetched"], result.captured_count] == [CHATS, 2, CHATS]
    for kind, path in {"csv": result.csv_path, "manifest": result.manifest_path}.items():
        with fsspec.open(manifest["uploaded_artifacts"][kind]) as remote:
            assert remote.read() == path.read_bytes()

    with pytest.raises(FileExistsError):
        export()
    with pytest.raises(BadInputError, match="time zone"):
        export(overwrite=True, start="2030-01-01 10:00:00")
    with pytest.raises(InfergateError, match="cut short"):
        export(overwrite=True, include_all_paths=True, strict=True)
    assert json.loads(result.manifest_path.read_text()) == manifest
    assert len(list(result.output_dir.iterdir())) == 3

    assert export(overwrite=True, start=records[1]["received_at"], end=records[3]["received_at"]).row_count == 2
    assert export(overwrite=True, include_all_paths=True, status_codes=[200]).content_error_count == 1
    with export(overwrite=True, paths=["/other"]).csv_path.open(newline="", encoding="utf-8") as table:
        formula, surrogate = csv.DictReader(table)
    assert [formula["request_body"], formula["captured"], formula["raw_content"]] == ["' =1+1", "true", ""]
    assert json.loads(surrogate["request_body"]) == {"half a pair": "\ud800"}
