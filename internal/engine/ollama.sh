# Serves one model with Ollama. Arguments: PROGRAM import FILE, or PROGRAM pull NAME MANIFEST [FLAG].
set -u
ollama=$1 action=$2 source=$3
command -v "$ollama" >/dev/null || { echo "$ollama: not found"; exit 127; }

# Weights are shared, but each replica has its own list of models, so that its health check is about itself.
shared=${OLLAMA_MODELS:-$HOME/.ollama/models}
own=$(mktemp -d) && mkdir -p "$shared/blobs" && ln -s "$shared/blobs" "$own/blobs" || exit
export OLLAMA_MODELS="$own"
server='' reporter=''
trap 'kill $server $reporter 2>/dev/null; wait; rm -rf "$own"' EXIT
trap 'exit 143' INT TERM

# Ollama's commands draw progress bars, which would flood the log.
attempt() { "$ollama" "$@" </dev/null >"$own/output" 2>&1 & wait $!; }
fail() { grep -ao 'Error: .*' "$own/output"; exit 1; }
copy() { mkdir -p "${2%/*}" && cp "$1" "$2"; }

echo "ollama: starting"
"$ollama" serve & server=$!
until attempt list; do
  kill -0 $server 2>/dev/null || exit 1
  sleep 0.1
done

if [ "$action" = import ]; then
  [ -f "$source" ] || { echo "ollama: there is no file $source"; exit 1; }
  echo "ollama: importing $source"
  ln -s "$source" "$own/model.gguf" && echo "FROM ./model.gguf" >"$own/Modelfile" || exit
  source=imported
  attempt create $source -f "$own/Modelfile" || fail
elif [ -f "$shared/manifests/$4" ]; then
  copy "$shared/manifests/$4" "$own/manifests/$4" || exit
else
  echo "ollama: pulling $source"
  while sleep 2; do
    tail -c 2000 "$own/output" | grep -aoE '[0-9.]+ [KMG]B/ *[0-9.]+ [KMG]B' | tail -n 1 | sed 's/^/ollama: pulled /'
  done & reporter=$!
  attempt pull ${5:-} "$source" || fail
  kill $reporter && reporter=''
  copy "$own/manifests/$4" "$shared/manifests/$4"
fi

# An empty prompt only loads a model. One for embeddings needs a word.
echo "ollama: loading $source"
attempt run "$source" "" || attempt run "$source" hello || fail
attempt cp "$source" ollama || fail
wait $server
