# shellcheck shell=bash
# What the quickstart, the test runner and CI share. Source it.

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
PATH=$PATH:/usr/sbin:/sbin

step() {
    printf '\n==> %s\n' "$*" >&2
}

require_root() {
    if [[ $EUID -ne 0 ]]; then
        echo "${0##*/}: profiling containers needs root; run: sudo $0" >&2
        exit 1
    fi
}

# configure NAME [MESON_OPTION...]: sets up build/NAME, and is quiet unless that fails.
configure() {
    local folder=$checkout/build/$1 output
    shift
    [[ ! -f $folder/build.ninja ]] || set -- --reconfigure "$@"
    if ! output=$(meson setup "$@" "$folder" "$checkout" 2>&1); then
        echo "$output" >&2
        return 1
    fi
}

# build NAME [MESON_OPTION...]: configures and compiles build/NAME.
build() {
    configure "$@" && ninja -C "$checkout/build/$1" --quiet >&2
}

install_node_modules() {
    # npm writes this copy of the lock when it has finished.
    [[ ! $checkout/package-lock.json -nt $checkout/node_modules/.package-lock.json ]] ||
        (cd "$checkout" && npm ci --ignore-scripts --no-audit --no-fund)
}

# Hands those of the paths that exist to the user who ran sudo.
give_back() {
    local path
    for path; do
        [[ -z ${SUDO_UID-} || ! -e $path ]] || chown -hR "$SUDO_UID:${SUDO_GID-}" "$path"
    done
}
