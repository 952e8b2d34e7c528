"""Projects. Each comes back as a dict with the API's own field names."""

from collections.abc import Iterator

from .connection import WARNINGS, Connection, Json
from .money import BUDGET, Budget

_PROJECT = f"id name domainName {BUDGET}"


class Projects:
    """`Client.projects`."""

    def __init__(self, client: Connection) -> None:
        self._client = client

    def create(self, name: str) -> Json:
        payload = self._client.mutate(
            "createProject", "CreateProjectInput", {"name": name}, f"project {{ {_PROJECT} }}"
        )
        return dict(payload["project"])

    def list(self) -> Iterator[Json]:
        return self._client.nodes(f"""query($after: String) {{
          projects(first: 200, after: $after) {{ nodes {{ {_PROJECT} }} pageInfo {{ hasNextPage endCursor }} }}
        }}""")

    def set_budget(self, project: str, budget: Budget | None) -> Json:
        """Bounds all that the project pays for. None lifts the bound."""
        input = {"id": project, "budget": budget and budget.to_input()}
        selection = f"project {{ {_PROJECT} }} {WARNINGS}"
        return dict(self._client.mutate("updateProject", "UpdateProjectInput", input, selection)["project"])

    def delete(self, project: str) -> None:
        self._client.mutate("deleteProject", "DeleteByIdInput", {"id": project}, "deletedIds")
