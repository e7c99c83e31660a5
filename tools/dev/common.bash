# Shell functions for the scripts in this folder, which ./dev runs from the top of the checkout.
set -euo pipefail

readonly CHECKOUT=$PWD
readonly CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/tickpool

die() {
    echo "dev: $*" >&2
    exit 1
}

# Prints a path from the command line as an absolute one.
caller_path() {
    (cd "$DEV_CALLER_DIR" && realpath --canonicalize-missing --no-symlinks -- "$1")
}

# Sets $scratch to a new folder outside the checkout, which is removed when the script ends.
make_scratch() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || die "$output"$'\n'"failed: $*"
}

# Prints the version in the public header, as MAJOR.MINOR.PATCH.
library_version() {
    awk '$1 == "#define" && $2 == "TICK_VERSION" {
        printf "%d.%d.%d\n", $3 / 10000, $3 / 100 % 100, $3 % 100
    }' "$CHECKOUT/include/tickpool.h"
}

# Prints the functions that the library must export: those of the public header that are not inline.
exported_functions() {
    gcc -E -P "$CHECKOUT/include/tickpool.h" | grep -v '^static inline ' |
        grep -oE '\btick_\w+\([^*]' | cut -d '(' -f 1 | sort -u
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
    # Two commands may run at once, and a second update of the lists would fail instead of waiting.
    { flock 9 && "${apt[@]}" update && "${apt[@]}" install --no-install-recommends "${missing[@]}"; } \
        9<"$CHECKOUT/dev" </dev/null >&2 || die "could not install these packages: ${missing[*]}"
}

# need_conda PROGRAM [VERSION]: puts a program that Debian lacks first on the PATH, from conda-forge.
need_conda() {
    local prefix=$CACHE/$1${2:+-$2}
    if [[ ! -x $prefix/bin/$1 ]]; then
        command -v micromamba >/dev/null ||
            die "this needs $*, which Debian lacks: install it, or micromamba to fetch it"
        echo "dev: installing $* in $prefix" >&2
        micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$1${2:+=$2}" >&2
    fi
    PATH=$prefix/bin:$PATH
}

source tools/dev/bazel.bash
