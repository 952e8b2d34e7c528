"""The installation as documents: what the command line's files hold, as dicts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .connection import WARNINGS, Connection, Json


class _Kind(NamedTuple):
    enum: str
    field: str
    mutation: str
    input_type: str
    warns: bool


# In the order of their needs.
_KINDS = {
    "Project": _Kind("PROJECT", "project", "applyProject", "ProjectInput", True),
    "Preset": _Kind("PRESET", "preset", "upsertRevisionPreset", "UpsertRevisionPresetInput", True),
    "Folder": _Kind("FOLDER", "folder", "applyVFolder", "CreateVFolderInput", False),
    "Provider": _Kind("PROVIDER", "provider", "applyProvider", "ProviderInput", False),
    "Deployment": _Kind("DEPLOYMENT", "deployment", "applyDeployment", "CreateDeploymentInput", True),
    "VirtualModel": _Kind("VIRTUAL_MODEL", "virtualModel", "applyVirtualModel", "VirtualModelInput", True),
    "Webhook": _Kind("WEBHOOK", "webhook", "applyWebhook", "WebhookInput", False),
}


def _split(document: Mapping[str, Any]) -> tuple[_Kind, Json]:
    input = dict(document)
    if (name := input.pop("kind", "Deployment")) not in _KINDS:
        raise ValueError(f"kind is {name!r}, but must be one of {', '.join(_KINDS)}")
    return _KINDS[name], input


class Documents:
    """`Client.documents`."""

    def __init__(self, client: Connection) -> None:
        self._client = client

    def export(self) -> Iterator[Json]:
        """Yields all that the key could apply, in an order in which it can be applied."""
        query = (
            "query($kind: DocumentKind!, $after: ID) { exportDocuments(kind: $kind, after: $after) { id document } }"
        )
        for name, kind in _KINDS.items():
            after = None
            while page := self._client.execute(query, {"kind": kind.enum, "after": after})["exportDocuments"]:
                yield from ({"kind": name, **thing["document"]} for thing in page)
                after = page[-1]["id"]

    def plan(self, document: Mapping[str, Any], *, after: Sequence[Mapping[str, Any]] = ()) -> Json:
        """Returns what `apply` would do, as if the documents in `after` had been applied."""
        query = """query($input: DocumentInput!, $after: [DocumentInput!]) {
          planDocument(input: $input, after: $after) {
            action changes { path from to } warnings { code message blocking }
          }
        }"""
        input, *earlier = ({kind.field: fields} for kind, fields in map(_split, [document, *after]))
        return dict(self._client.execute(query, {"input": input, "after": earlier})["planDocument"])

    def apply(self, document: Mapping[str, Any]) -> None:
        """Makes one thing exactly as its document says. It does not wait for a rollout."""
        kind, input = _split(document)
        self._client.mutate(kind.mutation, kind.input_type, input, WARNINGS if kind.warns else "__typename")
