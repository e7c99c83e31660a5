# Runs the Bazel on the PATH. Part of common.bash.
#
# Even for plain C, Bazel downloads rules. Debian's Bazel 4 and Bazel 7 have the C rules built in,
# so they get stand-ins and need no network. Any other version downloads the real ones.

readonly STAND_INS=$CHECKOUT/tools/offline

use_stand_ins_for_debian() {
    need_packages bazel-rules-java
    bazel_flags=(
        --override_repository=rules_cc="$STAND_INS/rules_cc"
        --override_repository=remote_coverage_tools="$STAND_INS/remote_coverage_tools"
        --override_repository=rules_java=/usr/share/bazel/rules/java
    )
}

# Bzlmod resolves every module that Bazel's own tools name, though C needs only two of them.
use_stand_ins_for_bzlmod() {
    local module modules=$CACHE/modules
    bazel_flags=(--lockfile_mode=off --override_module=rules_cc="$STAND_INS/rules_cc")
    for module in apple_support buildozer platforms protobuf rules_java rules_license rules_proto \
        rules_python zlib; do
        bazel_flags+=(--override_module="$module=$modules/$module")
        [[ ! -f $modules/$module/MODULE.bazel ]] || continue
        mkdir -p "$modules/$module"
        if [[ $module == platforms ]]; then
            cp -R "$(bazel info install_base)/platforms" "$modules"
            cp "$STAND_INS/platforms.MODULE.bazel" "$modules/$module/MODULE.bazel"
        else
            echo "module(name = \"$module\")" >"$modules/$module/MODULE.bazel"
        fi
    done
}

# Installs what building the library takes, and sets bazel_version and bazel_flags.
prepare_bazel() {
    local packages=(g++ libjemalloc-dev systemtap-sdt-dev)
    command -v bazel >/dev/null || packages+=(bazel-bootstrap bazel-rules-java)
    need_packages "${packages[@]}"
    command -v bazel >/dev/null || die "install Bazel first: https://bazel.build/install"

    bazel_version=$(bazel --version)
    case $bazel_version in
    "bazel no_version") use_stand_ins_for_debian ;;
    "bazel 7."*) use_stand_ins_for_bzlmod ;;
    *) bazel_flags=() ;;
    esac
}

# run_bazel COMMAND ARGS...
run_bazel() {
    [[ -v bazel_version ]] || prepare_bazel
    # Debian's server keeps the descriptors of the client that starts it, and so holds pipes open.
    if [[ $bazel_version == "bazel no_version" ]]; then
        bazel info "${bazel_flags[@]}" server_pid </dev/null &>/dev/null || true
    fi
    bazel "$1" "${bazel_flags[@]}" "${@:2}"
}
