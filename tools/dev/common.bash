# Shell functions for the scripts in this folder, which ./dev runs from the top of the checkout.
set -euo pipefail

readonly CHECKOUT=$PWD

die() {
    echo "dev: $*" >&2
    exit 1
}

# Prints a path from the command line as an absolute one.
caller_path() {
    (cd "$DEV_CALLER_DIR" && realpath --canonicalize-missing --no-symlinks -- "$1")
}

# Installs those of the named Debian packages that are missing. Other systems get their names.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "dev: this needs what Debian calls: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
            grep -x installed >/dev/null || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "dev: installing ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
        apt-get -qq -o DPkg::Lock::Timeout=300)
    { "${apt[@]}" update && "${apt[@]}" install --no-install-recommends "${missing[@]}"; } \
        </dev/null >&2 || die "could not install these packages: ${missing[*]}"
}

# need_conda PROGRAM [VERSION]: puts a program that Debian lacks first on the PATH, from conda-forge.
need_conda() {
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/tickpool/$1${2:+-$2}
    if [[ ! -x $prefix/bin/$1 ]]; then
        command -v micromamba >/dev/null ||
            die "this needs $*, which Debian lacks: install it, or micromamba to fetch it"
        echo "dev: installing $* in $prefix" >&2
        micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$1${2:+=$2}" >&2
    fi
    PATH=$prefix/bin:$PATH
}

# Installs what building the library takes, and sets bazel_flags for the Bazel on the PATH.
prepare_bazel() {
    [[ ! -v bazel_prepared ]] || return 0
    local packages=(g++ libjemalloc-dev)
    command -v bazel >/dev/null || packages+=(bazel-bootstrap bazel-rules-java)
    need_packages "${packages[@]}"
    command -v bazel >/dev/null || die "install Bazel first: https://bazel.build/install"

    bazel_flags=()
    # Debian's Bazel 4, which reports no version, would download rules even for plain C.
    if [[ $(bazel --version) == "bazel no_version" ]]; then
        need_packages bazel-rules-java
        bazel_flags=(
            --override_repository=rules_cc="$CHECKOUT/tools/offline/rules_cc"
            --override_repository=remote_coverage_tools="$CHECKOUT/tools/offline/remote_coverage_tools"
            --override_repository=rules_java=/usr/share/bazel/rules/java
        )
    fi
    bazel_prepared=true
}

# run_bazel COMMAND ARGS...
run_bazel() {
    prepare_bazel
    # A server keeps the descriptors of the client that starts it, and so would hold a pipe open.
    bazel info "${bazel_flags[@]}" server_pid </dev/null &>/dev/null || true
    bazel "$1" "${bazel_flags[@]}" "${@:2}"
}
