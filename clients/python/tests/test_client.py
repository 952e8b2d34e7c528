import os
from pathlib import Path

import pytest
from gql import Client as GqlClient
from gql import GraphQLRequest
from gql.transport.requests import RequestsHTTPTransport

import infergate
from infergate import Client, Deployment

CREATE = "mutation($input: CreateDeploymentInput!) { createDeployment(input: $input) { deployment { name } } }"


def test_iterates_over_pages_of_a_filter(client: Client) -> None:
    for number in range(5):
        client.execute(CREATE, {"input": {"metadata": {"name": f"paged-{number}", "tags": [f"odd-{number % 2}"]}}})
    found = client.deployments({"tags": {"equals": "odd-0"}}, [{"field": "NAME", "direction": "ASC"}], page_size=2)
    assert [(d.name, d.status) for d in found] == [(f"paged-{number}", "PENDING") for number in (0, 2, 4)]


def test_a_name_is_looked_up_in_its_project(client: Client) -> None:
    client.execute('mutation { createProject(input: {name: "py-other"}) { project { id } } }')
    client.execute(CREATE, {"input": {"metadata": {"name": "namesake"}}})
    other = Deployment("namesake", project="py-other")
    assert not other.is_started
    other.start(engine="simulator", replicas=0)
    assert Deployment("namesake", project="py-other").id == other.id != Deployment("namesake").id


def test_each_code_has_its_exception(client: Client) -> None:
    client.execute(CREATE, {"input": {"metadata": {"name": "taken"}}})
    with pytest.raises(infergate.ConflictError):
        client.execute(CREATE, {"input": {"metadata": {"name": "taken"}}})
    with pytest.raises(infergate.BadInputError) as bad:
        client.execute(CREATE, {"input": {"metadata": {"name": "a\n b"}, "replicaCount": -1}})
    assert set(bad.value.fields) == {"input.metadata.name", "input.replicaCount"}
    with pytest.raises(infergate.NotFoundError):
        client.execute('mutation { stopDeployment(input: {id: "none"}) { changed } }')
    with pytest.raises(infergate.LimitExceededError):
        list(client.deployments({"name": {"in": ["a"] * 1001}}))
    with pytest.raises(infergate.UnauthenticatedError):
        Client(api_key="wrong").execute("{ viewer { name } }")
    with pytest.raises(infergate.UnavailableError):
        Client("http://127.0.0.1:1").execute("{ viewer { name } }")
    key = client.execute(
        'mutation { createApiKey(input: {userName: "v", role: VIEWER, projectId: "default"}) { key } }'
    )
    with pytest.raises(infergate.ForbiddenError):
        Deployment("taken", client=Client(api_key=key["createApiKey"]["key"])).stop()


def test_the_servers_own_machine_needs_no_setting_up(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("INFERGATE_DATA_DIR", os.environ["INFERGATE_TEST_DATA_DIR"])
    monkeypatch.delenv("INFERGATE_URL")
    monkeypatch.delenv("INFERGATE_API_KEY")
    assert Client().execute("{ viewer { role } }") == {"viewer": {"role": "ADMIN"}}
    with pytest.raises(infergate.UnauthenticatedError, match="no key"):
        Client("http://127.0.0.1:1")


def test_gql_fetches_the_schema_and_mutates() -> None:
    transport = RequestsHTTPTransport(
        os.environ["INFERGATE_URL"] + "/graphql", headers={"Authorization": "Bearer " + os.environ["INFERGATE_API_KEY"]}
    )
    gql = GqlClient(transport=transport, fetch_schema_from_transport=True)
    answer = gql.execute(GraphQLRequest(CREATE, variable_values={"input": {"metadata": {"name": "by-gql"}}}))
    assert answer == {"createDeployment": {"deployment": {"name": "by-gql"}}}
    assert gql.schema is not None
    assert "ModelDeployment" in gql.schema.type_map


def test_the_manuals_example_runs(capsys: pytest.CaptureFixture[str]) -> None:
    manual = Path(os.environ["INFERGATE_TEST_MANUAL"]).read_text(encoding="utf-8")
    exec(manual.split("```python\n")[1].split("```")[0], {})
    assert "'role': 'ADMIN'" in capsys.readouterr().out
