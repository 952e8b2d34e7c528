"""Give commands to an engine's own argument parser and configuration checks, and start nothing.

Usage: parse.py vllm|sglang, with a JSON list of argument lists on standard input

Prints, as JSON: the engine's version, every name of every flag, and what it made of each command.
"""

import contextlib
import io
import json
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

# The checks read the model's shape. This one has experts, and heads enough for any parallelism of the examples.
CONFIG = {
    "architectures": ["MixtralForCausalLM"],
    "model_type": "mixtral",
    "hidden_size": 4096,
    "intermediate_size": 8192,
    "num_attention_heads": 32,
    "num_key_value_heads": 32,
    "num_hidden_layers": 8,
    "num_local_experts": 32,
    "vocab_size": 1024,
    "max_position_embeddings": 131072,
    "torch_dtype": "bfloat16",
}


def vllm():
    import nixl_cu12._bindings  # noqa: F401 (it crashes if it is imported after conda-forge's PyTorch)
    from vllm import AsyncEngineArgs
    from vllm.entrypoints.cli.serve import ServeSubcommand
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    serve, parser = ServeSubcommand(), FlexibleArgumentParser()
    flags = serve.subparser_init(parser.add_subparsers(dest="subparser"))

    def check(argv, model):
        args = parser.parse_args(["serve", *argv])
        serve.validate(args)
        args.model, args.revision, args.skip_tokenizer_init = model, None, True
        args.reasoning_parser = ""  # it would look for its tokens in the tokenizer
        AsyncEngineArgs.from_cli_args(args).create_engine_config(headless=args.headless)

    return flags, check


def sglang():
    import argparse

    from sglang.srt.server_args import ServerArgs

    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)

    def check(argv, model):
        args = parser.parse_args(argv)
        args.model_path, args.revision, args.device = model, None, "cpu"
        ServerArgs.from_cli_args(args).check_server_args()

    return parser, check


def problem(check, argv, model):
    said = io.StringIO()
    try:
        with contextlib.redirect_stderr(said):
            check(argv, model)
    except SystemExit:
        return said.getvalue().strip().splitlines()[-1]
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return ""


if __name__ == "__main__":
    engine = sys.argv[1]
    with tempfile.TemporaryDirectory() as model:
        Path(model, "config.json").write_text(json.dumps(CONFIG))
        parser, check = {"vllm": vllm, "sglang": sglang}[engine]()
        result = {
            "version": version(engine).removesuffix("+cpu"),
            "flags": [action.option_strings for action in parser._actions if action.option_strings],
            "problems": [problem(check, argv, model) for argv in json.load(sys.stdin)],
        }
    print("\n" + json.dumps(result))  # the last line, as the engines log to standard output
