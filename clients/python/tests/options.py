from typing import Any

from infergate import Client, Deployment


def set_options(client: Client, deployment: Deployment, options: dict[str, Any]) -> None:
    mutation = """mutation($input: ReplaceDeploymentOptionsInput!) {
      replaceDeploymentOptions(input: $input) { changed }
    }"""
    client.execute(mutation, {"input": {"deploymentId": deployment.id, "options": options}})
