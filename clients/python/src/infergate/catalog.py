"""Presets, folders and secrets. Each comes back as a dict with the API's own field names."""

from collections.abc import Iterator, Mapping
from typing import Any

from .connection import WARNINGS, Connection, Json
from .errors import NotFoundError

_PAGE_INFO = "pageInfo { hasNextPage endCursor }"
_PRESET = "id name description spec"
_FOLDER = "id name projectId uri permission"
_SECRET = "id name projectId locked updatedAt usedBy { name }"


class Presets:
    """`Client.presets`: named settings that revisions start from."""

    def __init__(self, client: Connection) -> None:
        self._client = client

    def apply(self, name: str, revision: Mapping[str, Any], *, description: str | None = None) -> Json:
        """Makes the preset exactly this CreateRevisionInput. Revisions that were made from it stay as they are."""
        input = {"name": name, "description": description, "revision": revision}
        selection = f"preset {{ {_PRESET} }} {WARNINGS}"
        payload = self._client.mutate("upsertRevisionPreset", "UpsertRevisionPresetInput", input, selection)
        return dict(payload["preset"])

    def list(self) -> Iterator[Json]:
        return self._client.nodes(f"""query($after: String) {{
          revisionPresets(first: 200, after: $after) {{ nodes {{ {_PRESET} }} {_PAGE_INFO} }}
        }}""")

    def delete(self, name: str) -> None:
        self._client.mutate("deleteRevisionPreset", "DeleteByIdInput", {"id": name}, "deletedIds")


class _InProject:
    """Things that the server finds by name only while no other project has one of that name."""

    def __init__(self, client: Connection) -> None:
        self._client = client

    def list(self, project: str | None = None) -> Iterator[Json]:
        raise NotImplementedError

    def _id(self, name: str, project: str | None) -> str:
        if project is None:
            return name
        for thing in self.list(project):
            if name in (thing["name"], thing["id"]):
                return str(thing["id"])
        raise NotFoundError(f"the project {project!r} has nothing of this kind with the name {name!r}")


class Folders(_InProject):
    """`Client.folders`: names for the places that hold models and other files."""

    def apply(self, name: str, uri: str, *, project: str | None = None, writable: bool = False) -> Json:
        permission = "READ_WRITE" if writable else "READ_ONLY"
        input = {"name": name, "uri": uri, "projectId": project, "permission": permission}
        payload = self._client.mutate("applyVFolder", "CreateVFolderInput", input, f"vfolder {{ {_FOLDER} }}")
        return dict(payload["vfolder"])

    def list(self, project: str | None = None) -> Iterator[Json]:
        project_id = None if project is None else self._client.project_id(project)
        folders = self._client.nodes(f"""query($after: String) {{
          vfolders(first: 200, after: $after) {{ nodes {{ {_FOLDER} }} {_PAGE_INFO} }}
        }}""")
        return (folder for folder in folders if project_id in (None, folder["projectId"]))

    def delete(self, name: str, *, project: str | None = None) -> None:
        """Deletes the name, and not the files."""
        self._client.mutate("deleteVFolder", "DeleteByIdInput", {"id": self._id(name, project)}, "deletedIds")


class Secrets(_InProject):
    """`Client.secrets`: values that deployments refer to, and that can never be read back."""

    def set(self, name: str, value: str, *, project: str | None = None, locked: bool | None = None) -> Json:
        input = {"projectId": project, "name": name, "value": value, "locked": locked}
        payload = self._client.mutate("setProjectSecret", "SetProjectSecretInput", input, f"secret {{ {_SECRET} }}")
        return dict(payload["secret"])

    def lock(self, name: str, locked: bool = True, *, project: str | None = None) -> Json:
        """Says whether only an ADMIN can change the secret."""
        input = {"id": self._id(name, project), "locked": locked}
        payload = self._client.mutate("lockProjectSecret", "LockProjectSecretInput", input, f"secret {{ {_SECRET} }}")
        return dict(payload["secret"])

    def list(self, project: str | None = None) -> Iterator[Json]:
        query = f"""query($project: ID, $after: String) {{
          projectSecrets(projectId: $project, first: 200, after: $after) {{ nodes {{ {_SECRET} }} {_PAGE_INFO} }}
        }}"""
        return self._client.nodes(query, {"project": project})

    def delete(self, name: str, *, project: str | None = None) -> None:
        self._client.mutate("deleteProjectSecret", "DeleteByIdInput", {"id": self._id(name, project)}, "deletedIds")
