# Installs what the named programs of this folder need, and builds them. Prints "NAME<tab>VERSION"
# for each tool and library that went into them. The driver runs this from the top of the checkout.
source tools/dev/common.bash

packages=(gcc g++ libjemalloc-dev)
options=(--config=release --show_result=0)
targets=()
for program in "$@"; do
    if [[ $program == system/* ]]; then
        # On the system's allocator. It is copied, because the next build takes bazel-bin over.
        run_bazel build "${options[@]}" --define=malloc=system --platform_suffix=-system \
            "//bench:${program#system/}"
        install -D "bazel-bin/bench/${program#system/}" "bench/results/$program"
        continue
    fi
    targets+=("//bench:$program")
    case $program in
    libev | libevent) packages+=("$program-dev") ;;
    libuv) packages+=(libuv1-dev) ;;
    asio | asio-post) packages+=(libasio-dev) ;;
    netty.jar) packages+=(libnetty-java default-jdk-headless) ;;
    go-timers)
        # Debian's Go predates the faster timers of Go 1.23.
        if command -v micromamba >/dev/null; then need_conda go; else need_packages golang-go; fi
        options+=(--define=go="$(command -v go)")
        printf 'Go\t%s\n' "$(go env GOVERSION)"
        ;;
    esac
done
need_packages "${packages[@]}"
run_bazel build "${options[@]}" "${targets[@]}"

[[ $* != *netty* ]] || printf 'Java\t%s\n' "$(java --version | sed -n 1p)"
! command -v dpkg-query >/dev/null || dpkg-query --show "${packages[@]}" | sed 's/:[a-z0-9]*\t/\t/'
