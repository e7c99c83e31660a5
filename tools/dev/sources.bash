# The project's files, and how to compile one of them outside Bazel, for linters and editors.
source tools/dev/common.bash

need_packages git python3

# Prints the files that are in git, or would be once added.
project_files() {
    git ls-files --cached --others --exclude-standard | sort -u |
        while read -r file; do
            [[ ! -f $file ]] || echo "$file"
        done
}

# Prints a list from tools/copts.bzl, which is also valid Python.
options_named() {
    python3 -c "import runpy; print(*runpy.run_path('tools/copts.bzl')['$1'])"
}

C_OPTIONS=$(options_named COPTS)
CXX_OPTIONS=$(options_named CXXOPTS)
CXX20_OPTIONS=$(options_named CXX20OPTS)
export C_OPTIONS CXX_OPTIONS CXX20_OPTIONS

# extract_code PAGE LANGUAGE: writes a page's code for tests/docs to include, as its BUILD does.
extract_code() {
    mkdir -p .cache/tests/docs
    awk -v language="$2" -f tests/docs/code_blocks.awk "$1" \
        >".cache/tests/docs/$(basename "$1" .md).$2.inc"
}

extract_code README.md c
extract_code docs/guide.md c
extract_code docs/platforms.md c
extract_code docs/cpp.md cpp

# Prints the compiler for a source file, then its options.
compile_command() {
    local compiler=gcc options=$C_OPTIONS
    case $1 in
    *.cc | *.cpp) compiler=g++ options=$CXX_OPTIONS ;;&
    tests/cpp/*sleep_test.cc | tests/docs/*.cc | examples/*.cc) options=$CXX20_OPTIONS ;;&
    tests/cpp/restricted.cc) options+=" -fno-exceptions -fno-rtti" ;;&
    *windows*) compiler=x86_64-w64-mingw32-$compiler ;;&
    timer/* | executor/* | platform/*) options+=" -Wpedantic -Wconversion" ;;&
    tests/docs/* | tests/portable/*) options+=" -iquote .cache" ;;&
    tests/windows/* | tests/portable/*) options+=" -DPLAIN_RUNNER" ;;
    scheduler/*) options+=" -isystem /usr/include/postgresql" ;;
    esac
    echo "$compiler $options -iquote . -I include"
}
