"""The keyword arguments of `start` and `update`, and the inputs of the API that they stand for."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from .connection import Json
from .money import Price
from .policy import Guard, Trial
from .settings import (
    Auth,
    AutoScaleConfig,
    BasicAuth,
    Env,
    ExecHealthCheck,
    HttpHealthCheck,
    ReleaseStrategy,
    Secret,
    TokenAuth,
)


class Arguments(TypedDict, total=False):
    """What a deployment is to be. None is the same as leaving an argument out."""

    # A change to one of these rolls out a new revision.
    model: str | os.PathLike[str] | None
    model_version: str | None
    engine: str | None
    preset: str | None
    image: str | None
    base_image_variant: str | None
    entrypoint: str | None
    command: str | None
    commands: Sequence[str] | None
    env: Mapping[str, str] | Sequence[Env | Secret] | None
    health_check: HttpHealthCheck | ExecHealthCheck | None
    cloud: str | None
    machine: str | None
    resources: Mapping[str, str | float] | None
    spot: bool | None
    quantity: int | None
    max_runtime: int | None
    path_mappings: Mapping[str, str] | None
    include_credentials: bool | None
    hf_token_secret: str | None
    tensor_parallel_size: int | None
    max_model_len: int | None
    gpu_memory_utilization: float | None
    quantization: str | None
    dtype: str | None
    extra_vllm_args: Sequence[str] | None
    enable_weight_reload: bool | None

    # These change in place.
    name: str | None
    tags: Sequence[str] | None
    replicas: int | None
    min_replicas: int | None
    max_replicas: int | None
    autoscale: AutoScaleConfig | None
    min_awake_seconds: int | None
    priority: Literal["HIGH", "NORMAL", "LOW"] | None
    release_strategy: ReleaseStrategy | None
    # Blue/green and canary have these budgets too. False removes a guard or a trial.
    max_surge: int | float | None
    max_unavailable: int | float | None
    guard: Guard | Literal[False] | None
    trial: Trial | Literal[False] | None
    ports: float | Sequence[float] | None
    auth: Auth | None
    public: bool | None
    custom_domain: str | None
    shared_with: Sequence[str] | None
    # False removes the price.
    price: Price | Literal[False] | None
    # Fields of DeploymentOptionsInput, as in {"maxConcurrency": 4}. In `update`, None restores a default.
    options: Mapping[str, Any] | None

    acknowledged_warnings: Sequence[str] | None


_CLOUD_ONLY = {"studio", "cloudspace_id", "from_onboarding", "from_litserve"}
_LISTS = ("commands", "extra_vllm_args", "tags", "shared_with", "acknowledged_warnings")
_MIN_TOKEN_LENGTH = 24

# The arguments that are one field of CreateRevisionInput as they stand.
_REVISION_FIELDS = {
    "model_version": "modelVersion",
    "preset": "revisionPresetId",
    "engine": "modelRuntimeConfig.runtimeVariantId",
    "image": "image.reference",
    "base_image_variant": "image.variant",
    "cloud": "resourceConfig.resourceGroup.name",
    "machine": "resourceConfig.machine",
    "spot": "resourceConfig.spot",
    "max_runtime": "resourceConfig.maxRuntimeSeconds",
    "quantity": "clusterConfig.size",
    "include_credentials": "modelRuntimeConfig.includeCredentials",
    "hf_token_secret": "modelRuntimeConfig.hfTokenSecret",
    "tensor_parallel_size": "modelRuntimeConfig.tensorParallelSize",
    "max_model_len": "modelRuntimeConfig.maxModelLen",
    "gpu_memory_utilization": "modelRuntimeConfig.gpuMemoryUtilization",
    "quantization": "modelRuntimeConfig.quantization",
    "dtype": "modelRuntimeConfig.dtype",
    "extra_vllm_args": "modelRuntimeConfig.extraArgs",
    "enable_weight_reload": "modelRuntimeConfig.enableWeightReload",
}


def checked(arguments: Mapping[str, Any]) -> Json:
    """Returns the arguments that were given, after checking what the server cannot, as it never sees the arguments."""
    given = {name: value for name, value in arguments.items() if value is not None}
    for name, value in given.items():
        if name in _CLOUD_ONLY:
            raise TypeError(f"{name} belongs to Lightning's cloud, and Infergate has nothing like it")
        if name not in Arguments.__annotations__:
            raise TypeError(f"there is no argument {name!r}")
        if name in _LISTS:
            if isinstance(value, str):
                raise TypeError(f"{name} must be a list of strings, not one string")
            given[name] = list(value)
    if "commands" in given and given.keys() & {"command", "entrypoint"}:
        raise ValueError("commands cannot be combined with command or entrypoint")
    if "autoscale" in given and given.keys() & {"min_replicas", "max_replicas"}:
        raise ValueError("give the bounds either in autoscale, or as min_replicas and max_replicas")
    if "ports" in given:
        ports = [given["ports"]] if isinstance(given["ports"], int | float | str) else given["ports"]
        if any(float(port) != int(port) for port in ports):
            raise ValueError("ports must be whole numbers")
        given["ports"] = [int(port) for port in ports]
    match given.get("auth"):
        case TokenAuth(token) if len(token or "") < _MIN_TOKEN_LENGTH:
            raise ValueError(f"a TokenAuth needs a token of {_MIN_TOKEN_LENGTH} characters or more")
        case BasicAuth(_, None):
            raise ValueError("a BasicAuth needs a password")
        case other if other is not None and not isinstance(other, Auth):
            raise TypeError("auth must be a BasicAuth, a TokenAuth or an ApiKeyAuth")
    if "auth" in given and given.setdefault("public", False):
        raise ValueError("a public deployment asks nobody for credentials, so it cannot have auth")
    return given


def get(tree: Any, path: str) -> Any:
    """Returns the value at a path with dots, or None."""
    for key in path.split("."):
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def _put(tree: Json, path: str, value: object) -> None:
    *parents, last = path.split(".")
    for key in parents:
        tree = tree.setdefault(key, {})
    tree[last] = value


def service_of(spec: Json) -> tuple[int, Json]:
    """Returns the position and the content of the service that a revision runs."""
    models = get(spec, "modelDefinition.models") or []
    return next(((i, model["service"]) for i, model in enumerate(models) if model.get("service")), (0, {}))


def to_revision(given: Json, base: Json) -> Json:
    """Returns a CreateRevisionInput with what the arguments say, to be laid over the revision `base`."""
    revision: Json = {}
    for name, path in _REVISION_FIELDS.items():
        if name in given:
            _put(revision, path, given[name])
    if "model" in given:
        model = given["model"]
        is_path = isinstance(model, os.PathLike) or model.startswith(("./", "../", "~/"))
        revision["model"] = os.path.abspath(os.path.expanduser(model)) if is_path else model
    if "resources" in given:
        slots = [{"resourceType": slot, "quantity": str(amount)} for slot, amount in given["resources"].items()]
        _put(revision, "resourceConfig.resourceSlots.entries", slots)
    if "path_mappings" in given:
        revision["extraMounts"] = [_mount(*mapping) for mapping in given["path_mappings"].items()]
    if "env" in given:
        _replace_environment(revision, given["env"], base)
    if service := _service(given, base):
        _put(revision, "modelDefinition.models", [{}] * service_of(base)[0] + [{"service": service}])
    return revision


def _mount(destination: str, source: str) -> Json:
    folder, _, sub_path = source.partition(":")
    return {"vfolderId": folder, "subPath": sub_path.strip("/") or None, "mountDestination": destination}


def to_variables(env: Mapping[str, str] | Sequence[Env | Secret]) -> list[Json]:
    variables = [Env(*pair) for pair in env.items()] if isinstance(env, Mapping) else env
    return [variable.to_input() for variable in variables]


def _replace_environment(revision: Json, env: Mapping[str, str] | Sequence[Env | Secret], base: Json) -> None:
    path = "modelRuntimeConfig.environ.entries"
    entries = to_variables(env)
    if entries:
        _put(revision, path, entries)
    kept = {entry["name"] for entry in entries}
    if dropped := [f"{path}[{entry['name']}]" for entry in get(base, path) or [] if entry["name"] not in kept]:
        revision["unset"] = dropped


def _service(given: Json, base: Json) -> Json:
    _, current = service_of(base)
    service = _program(given, current, has_image="image" in given or "image" in base)
    if "health_check" in given:
        service["healthCheck"] = given["health_check"].to_input()
    if given.get("ports") and serving_port(given, base) != current.get("port"):
        service["port"] = serving_port(given, base)
    return service


def serving_port(given: Json, base: Json) -> int | None:
    """The program serves on the first of the ports, unless its current port is still among them."""
    ports: list[int] = given.get("ports", [])
    current: int | None = service_of(base)[1].get("port")
    return ports[0] if ports and current not in ports else current


def _program(given: Json, current: Json, *, has_image: bool) -> Json:
    """Reads entrypoint and command as Docker does, but gives a line with shell syntax to a shell."""
    if "commands" in given:
        return {"commands": given["commands"]}
    entrypoint, command = given.get("entrypoint"), given.get("command")
    if entrypoint:
        program = shlex.split(entrypoint)
        command = command_of(current) if command is None and "startCommand" not in current else command
        if not command:
            return {"startCommand": program}
        return {"startCommand": program + ([command] if program[-1] == "-c" else shlex.split(command))}
    if command is None and entrypoint == "" and "startCommand" in current:
        raise ValueError("the revision keeps its entrypoint and command as one, so pass the command too")
    if command is None:
        return {}
    if "startCommand" in current and entrypoint is None:
        raise ValueError(
            'the revision keeps its entrypoint and command as one, so pass the entrypoint too, or entrypoint=""'
        )
    if has_image and not _needs_shell(command):
        return {"args": shlex.split(command)}
    return {"commands": [command]}


def _needs_shell(command: str) -> bool:
    words = shlex.shlex(command, punctuation_chars=True)
    return "\n" in command or any(word[0] in "();<>|&" or ("$" in word and word[0] != "'") for word in words)


def command_of(service: Json) -> str | None:
    if "commands" in service:
        return " && ".join(service["commands"])
    return shlex.join(service["args"]) if "args" in service else None


def changes_nothing(change: Any, current: Any) -> bool:
    """Reports whether laying `change` over `current` would leave it as it is."""
    if isinstance(change, dict):
        current = current if isinstance(current, dict) else {}
        return all(_field_changes_nothing(key, value, current.get(key)) for key, value in change.items())
    if isinstance(change, list):
        current = current or []
        return len(change) == len(current) and all(map(changes_nothing, change, current))
    return change is None or bool(change == current)


def _field_changes_nothing(key: str, change: Any, current: Any) -> bool:
    if key == "entries":
        return all(any(changes_nothing(entry, old) for old in current or []) for entry in change)
    if key == "quantity":
        # The server writes 16g and 16GB as 16Gi.
        change, current = (str(size).lower().replace(" ", "").rstrip("ib") for size in (change, current))
    return changes_nothing(change, current)


def to_network(given: Json, base: Json) -> Json:
    """Returns the fields of network access that the arguments set. None clears one."""
    network: Json = {}
    if "public" in given:
        network["openToPublic"] = given["public"]
    if "custom_domain" in given:
        network["preferredDomainName"] = given["custom_domain"] or None
    if "shared_with" in given:
        network["sharedWith"] = given["shared_with"]
    if "ports" in given:
        network["ports"] = [port for port in given["ports"] if port != serving_port(given, base)]
    if isinstance(auth := given.get("auth"), BasicAuth):
        network["basicAuth"] = {"username": auth.username, "password": auth.password}
    elif auth or given.get("public"):
        network["basicAuth"] = None
    return network


def to_price(given: Json) -> Json | None:
    price: Price | Literal[False] | None = given.get("price")
    if price is None or price is False:
        return None
    if not isinstance(price, Price):
        raise TypeError("price must be a Price, or False to remove it")
    return price.to_input()


def to_scaling(given: Json, current: Json) -> Json | None:
    """Returns the whole ScalingInput, as the API replaces it whole, or None if the arguments leave it alone."""
    names = {
        "min_replicas": "minReplicas",
        "max_replicas": "maxReplicas",
        "min_awake_seconds": "minAwakeSeconds",
        "priority": "priority",
    }
    changes = {field: given[name] for name, field in names.items() if name in given}
    if "autoscale" in given:
        changes |= given["autoscale"].to_scaling()
    return {**current, **changes} if changes or "autoscale" in given else None
