# shellcheck shell=bash
# Sourced by scripts that need a real model. `serve_model` sets one up, once, and serves it on loopback as `m` at
# $url. The server is stopped and the folder $scratch is removed when the script exits.

readonly model=ibm-granite/granite-4.0-350m window=8192
readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/pi-demo
readonly gguf=$cache/${model#*/}.gguf
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
server_pid=

clean_up() {
    if [[ $server_pid ]]; then
        kill "$server_pid" 2>/dev/null || true
        wait "$server_pid" || true
    fi
    rm -rf "$scratch"
}
trap clean_up EXIT

fail() {
    echo "error: $1" >&2
    [[ ${2-} ]] && echo "hint: $2" >&2
    exit 1
}

# Sets $llama_server.
install_llama() {
    llama_server=$(command -v llama-server) && return
    llama_server=$cache/llama/bin/llama-server
    # A conda environment cannot be moved into place, so a marker says that it is whole.
    [[ -e $cache/llama/installed ]] && return
    command -v micromamba >/dev/null || fail "neither llama-server nor micromamba is on PATH" \
        "run \`brew install llama.cpp\`, or install micromamba with \`\"\$SHELL\" <(curl -L https://micro.mamba.pm/install.sh)\`"
    echo "Installing llama.cpp in $cache/llama" >&2
    rm -rf "$cache/llama"
    micromamba create --quiet --yes --prefix "$cache/llama" --override-channels --channel conda-forge 'llama.cpp=*=cpu*'
    touch "$cache/llama/installed"
}

convert_model() {
    [[ -e $gguf ]] && return
    echo "Downloading $model (700 MB) and converting it to $gguf" >&2
    # In the cache, not in $scratch: finished downloads survive an interruption, and the last step is a rename.
    local work=$cache/conversion
    python3 -m venv --clear "$work/venv"
    "$work/venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$root/scripts/requirements-model.txt"
    "$work/venv/bin/hf" download "$model" config.json model.safetensors tokenizer.json chat_template.jinja \
        --quiet --local-dir "$work/weights" >/dev/null
    "$work/venv/bin/python" "$root/scripts/to_gguf.py" "$work/weights" "$work/model.gguf"
    mv "$work/model.gguf" "$gguf"
    rm -rf "$work"
}

# curl for the local server, which no proxy can reach.
ask() {
    curl --silent --noproxy '*' --max-time 300 "$@"
}

fetch_model() {
    local program
    for program in curl python3; do
        command -v "$program" >/dev/null || fail "$program is not on PATH" "install it with your system's package manager"
    done
    mkdir -p "$cache"
    install_llama
    convert_model
}

serve_model() {
    local port deadline
    fetch_model
    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    url=http://127.0.0.1:$port
    "$llama_server" --model "$gguf" --alias m --host 127.0.0.1 --port "$port" \
        --jinja --parallel 1 --ctx-size "$window" --temp 0 </dev/null >"$scratch/server.log" 2>&1 &
    server_pid=$!
    deadline=$((SECONDS + 120))
    until ask --fail --output /dev/null "$url/health"; do
        if ! kill -0 "$server_pid" 2>/dev/null || ((SECONDS > deadline)); then
            tail -n 20 "$scratch/server.log" >&2
            fail "$llama_server did not start"
        fi
        sleep 0.2
    done
}
