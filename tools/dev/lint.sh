# usage: ./dev lint [--fix] [FILES] -- Check format, lint and warnings; --fix formats first
source tools/dev/sources.bash

# The headers that the tests, examples and benchmarks include.
readonly HEADER_PACKAGES=(libjemalloc-dev libcriterion-dev libuv1-dev libcurl4-openssl-dev
    libevent-dev libev-dev libasio-dev libsqlite3-dev libpq-dev systemtap-sdt-dev)

fix=false
if [[ ${1:-} == --fix ]]; then
    fix=true
    shift
fi

files=$(project_files)
if (($#)); then
    named=
    for argument in "$@"; do
        path=$(realpath --relative-to=. "$(caller_path "$argument")")
        named+=$(awk -v path="$path" 'path == "." || index($0 "/", path "/") == 1' <<<"$files" |
            grep .)$'\n' || die "not a file or folder of the project: $argument"
    done
    files=$named
fi

# check PATTERN FUNCTION: calls FUNCTION with the files that match, if any, and notes a failure.
failed=()
check() {
    local matching
    mapfile -t matching < <(grep -E "$1" <<<"$files")
    ((${#matching[@]} == 0)) || ("$2" "${matching[@]}") || failed+=("${2#lint_}")
}

lint_format() {
    need_packages clang-format
    ! $fix || clang-format -i "$@"
    clang-format --dry-run --Werror "$@"
}

lint_bazel() {
    command -v buildifier >/dev/null || need_conda buildifier
    ! $fix || buildifier -lint=fix "$@"
    buildifier -mode=diff -diff_command='diff -u' -lint=warn "$@"
}

lint_shell() {
    need_packages shellcheck
    shellcheck "$@"
}

lint_python() {
    need_packages mypy python3-typeshed
    mypy --strict --cache-dir=/dev/null --no-error-summary --explicit-package-bases "$@"
}

# gcc's warnings, then clang's, which clang-tidy reports with its own. Prints only on failure.
check_source() {
    local command output
    read -ra command <<<"$(compile_command "$1")"
    if ! output=$("${command[@]}" -Werror -O2 -S -o /dev/null "$1" 2>&1 &&
        clang-tidy --quiet "$1" -- --target="$("${command[0]}" -dumpmachine)" "${command[@]:1}" 2>&1); then
        echo "$output" >&2
        return 1
    fi
}

lint_source() {
    need_packages g++ clang-tidy "${HEADER_PACKAGES[@]}"
    [[ $* != *windows* ]] || need_packages gcc-mingw-w64-x86-64-win32
    export -f check_source compile_command
    # shellcheck disable=SC2016 # The inner shell expands it.
    printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" bash -c 'check_source "$0"'
}

check '\.(c|h|cc|cpp|hpp)$' lint_format
check '(^|/)(BUILD|WORKSPACE)$|\.(bzl|bazel|bzlmod)$' lint_bazel
check '^dev$|^\.ci/run$|\.(sh|bash)$' lint_shell
check '\.py$' lint_python
check '\.(c|cc|cpp)$' lint_source

((${#failed[@]} == 0)) || die "lint failed: ${failed[*]}"
echo "Lint is clean."
