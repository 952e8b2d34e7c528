"""Run a vLLM command with the --max-lora-rank that its adapters need."""

import glob
import json
import os
import sys
import urllib.request


def rank(adapter: str) -> int:
    home = os.environ.get("HF_HOME", os.path.expanduser("~/.cache/huggingface"))
    cached = f"{os.environ.get('HF_HUB_CACHE', f'{home}/hub')}/models--{adapter.replace('/', '--')}/snapshots"
    folders = [adapter] if os.path.isdir(adapter) else glob.glob(f"{glob.escape(cached)}/*")
    if folders:
        with open(f"{max(folders, key=os.path.getmtime)}/adapter_config.json", "rb") as file:
            config = json.load(file)
    else:
        hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
        request = urllib.request.Request(f"{hub}/{adapter}/resolve/main/adapter_config.json")
        if token := os.environ.get("HF_TOKEN"):
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        config = json.load(urllib.request.urlopen(request, timeout=30))
    return int(max([config["r"], *(config.get("rank_pattern") or {}).values()]))


highest, command = 0, sys.argv[2:]
for adapter in json.loads(sys.argv[1]):
    try:
        highest = max(highest, rank(adapter))
    except Exception as error:  # vLLM may find the adapter all the same, or will say why not
        print(f"cannot read the rank of {adapter}: {error}", flush=True)
if highest > 16:
    command += ["--max-lora-rank", str(next((n for n in (32, 64, 128, 256, 320) if n >= highest), 512))]
try:
    os.execvp(command[0], command)
except FileNotFoundError:
    print(f"{command[0]}: not found", flush=True)
    sys.exit(127)
