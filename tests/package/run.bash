# Takes tickpool in every usual way, and builds host/ against it outside the checkout.
# shellcheck disable=SC2046 # pkg-config prints lists of options.
source tests/package/bazel_host.bash

need_packages clang cmake faketime make man-db musl-tools pkgconf
make_scratch
make_repository
source tests/package/source_routes.bash
cp -R tests/package/{host,vendor} "$scratch"
readonly HOST=$scratch/host PREFIX=$scratch/moved SYSTEM=$scratch/system
unset DESTDIR LD_LIBRARY_PATH

# flags PREFIX ARGS...: asks pkg-config about that install and no other.
flags() {
    PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$1/lib/pkgconfig pkg-config --cflags --libs "${@:2}"
}

# build COMPILER ARGS...
build() {
    (cd "$HOST" && quietly "$1" -Wall -Wextra -Werror -D_GNU_SOURCE "${@:2}")
}

# Runs a host program. One whose timer never fires would wait for ever.
run() {
    timeout 120 "$@"
}

# run_host COMPILER LINK_ARGS...: builds and runs the C host, or the C++ one for a C++ compiler.
run_host() {
    local main=host.c
    if [[ $1 == *++ ]]; then
        main=host.$1.o
        [[ -f $HOST/$main ]] || build "$1" -std=c++17 -I "$PREFIX/include" -c host.cc -o "$main"
    fi
    [[ -f $HOST/checks.o ]] || build gcc -I "$PREFIX/include" -c checks.c
    build "$1" "$main" checks.o "${@:2}" -o host
    run "$HOST/host"
}

# expect_timers_of LIBRARY COMMAND...
expect_timers_of() {
    [[ $(run "${@:2}") == "$1" ]] || die "the POSIX timers are not those of $1 in: ${*:2}"
}

# expect_pages PREFIX: man finds a page of each section there, and follows a link.
expect_pages() {
    [[ $(man -M "$1/share/man" -w tickpool) == "$1"/* &&
    $(man -M "$1/share/man" -w tick_every) == "$1"/*/tick_after.3* ]] || die "$1 lacks the pages"
}

install_honours_destdir_and_can_be_moved() {
    CC=gcc DESTDIR=$scratch/staged quietly ./dev install "$scratch/prefix"
    [[ ! -e $scratch/prefix ]] || die "the install ignored DESTDIR"
    mv "$scratch/staged$scratch/prefix" "$PREFIX"
    [[ -z $(find "$scratch/staged" ! -type d) ]] || die "the install wrote outside its prefix"
    expect_pages "$PREFIX"
}

versions_agree() {
    flags "$PREFIX" "tickpool = $(library_version)" >/dev/null
    grep -qF "version = \"$(library_version)\"" MODULE.bazel || die "MODULE.bazel's version differs"
}

pkg_config_links_shared_and_static() {
    local compiler
    for compiler in gcc g++ clang clang++; do
        run_host $compiler $(flags "$PREFIX" tickpool) -Wl,-rpath,"$PREFIX/lib"
        [[ $(ldd "$HOST/host") == *libtickpool.so.* ]] || die "the shared link was static"
        run_host $compiler $(flags "$PREFIX" tickpool-static)
        [[ $(ldd "$HOST/host") != *libtickpool* ]] || die "the static link was shared"
        run_host $compiler -static $(flags "$PREFIX" --static tickpool)
    done
}

# Also the canaries for every other check of the host's allocators.
host_can_choose_another_allocator() {
    local package link
    for package in tickpool tickpool-static; do
        link="$(flags "$PREFIX" $package) -Wl,-rpath,$PREFIX/lib,--no-as-needed"
        # shellcheck disable=SC2086 # A list of options.
        [[ $(run_host gcc $link -ljemalloc 2>&1) == "malloc was replaced" &&
        $(run_host g++ $link -Wl,-lc -ljemalloc 2>&1) == "operator new was replaced" ]] ||
            die "the host's choice of allocator had no effect with $package"
    done
}

# expect_allocator NAME LINK_ARGS...
expect_allocator() {
    build gcc allocator.c -Wl,-rpath,"$PREFIX/lib",--no-as-needed "${@:2}" -o allocator
    [[ $(run "$HOST/allocator") == "$1" ]] || die "the allocator is not $1 with ${*:2}"
}

shared_library_uses_the_allocator_of_the_process() {
    [[ $(nm "$PREFIX/lib/libtickpool.so") != *" t mallocx"* ]] || die "jemalloc is inside"
    [[ $(ldd "$PREFIX/lib/libtickpool.so") != *@(jemalloc|stdc++)* ]] || die "it needs more than C"
    expect_allocator glibc $(flags "$PREFIX" tickpool)
    expect_allocator jemalloc $(flags "$PREFIX" tickpool) -ljemalloc
}

static_library_has_a_private_jemalloc() {
    [[ $(nm "$PREFIX/lib/libtickpool.a") == *" t mallocx"* ]] || die "jemalloc is not inside"
    expect_allocator private $(flags "$PREFIX" tickpool-static)
    run_host gcc $(flags "$PREFIX" tickpool-static)
    [[ -z $(MALLOC_CONF=stats_print:true,no_such_option:1 run "$HOST/host" 2>&1) ]] ||
        die "MALLOC_CONF reached the private jemalloc"
}

posix_library_can_be_preloaded_or_linked() {
    build gcc posix_timer.c -o posix_timer
    expect_timers_of glibc "$HOST/posix_timer"
    expect_timers_of tickpool env LD_PRELOAD="$PREFIX/lib/libtickpool-posix.so" "$HOST/posix_timer"
    build gcc posix_timer.c -L "$PREFIX/lib" -ltickpool-posix -Wl,-rpath,"$PREFIX/lib" -o posix_linked
    expect_timers_of tickpool "$HOST/posix_linked"
}

cmake_finds_the_package() {
    local program
    quietly cmake -S "$HOST" -B "$scratch/cmake" -DCMAKE_PREFIX_PATH="$PREFIX"
    quietly cmake --build "$scratch/cmake" --parallel
    for program in host_c_tickpool host_c_static host_cc_static \
        host_pc_{tickpool,tickpool-static,variables}; do
        run "$scratch/cmake/$program"
        [[ $program == *tickpool || $(ldd "$scratch/cmake/$program") != *libtickpool* ]] ||
            die "the static link of $program was shared"
    done
    expect_timers_of tickpool "$scratch/cmake/posix_timer"
}

debian_package_is_usable() {
    local usr=$scratch/unpacked/usr
    CC=gcc quietly ./dev package "$scratch"
    quietly apt-get install --simulate "$scratch"/tickpool_*.deb
    dpkg-deb --extract "$scratch"/tickpool_*.deb "$scratch/unpacked"
    expect_pages "$usr"
    run_host gcc $(flags "$usr" tickpool) -Wl,-rpath,"$usr/lib"
    run_host gcc $(flags "$usr" tickpool-static)
    expect_timers_of tickpool env LD_PRELOAD="$usr/lib/libtickpool-posix.so" "$HOST/posix_timer"
}

system_allocator_build_needs_no_jemalloc() {
    CC=gcc quietly ./dev install "$SYSTEM" --system-malloc --config=strict
    [[ $(nm "$SYSTEM/lib/libtickpool.a") != *mallocx* ]] || die "it uses jemalloc"
    run_host gcc -static $(flags "$SYSTEM" --static tickpool)
}

plugin_can_be_unloaded() {
    build gcc -I "$PREFIX/include" loader.c -o loader
    run "$HOST/loader" "$PREFIX/lib/libtickpool.so"
    build gcc -shared -fPIC checks.c $(flags "$SYSTEM" tickpool-static) -o plugin.so
    run "$HOST/loader" "$HOST/plugin.so"
}

scheduler_is_installed_on_request() {
    [[ ! -e $PREFIX/bin ]] || die "the install has a program that was not asked for"
    CC=gcc quietly ./dev install "$scratch/with_scheduler" --scheduler
    quietly run "$scratch/with_scheduler/bin/tickpool-scheduler" --help
    quietly man -M "$scratch/with_scheduler/share/man" -w tickpool-scheduler
}

clang_builds_it_cleanly() {
    local prefix=$scratch/clang
    CC=clang quietly ./dev install "$prefix" --config=strict
    grep -q 'clang version' "$prefix/lib/libtickpool.a" || die "clang did not build it"
    run_host gcc $(flags "$prefix" tickpool) -Wl,-rpath,"$prefix/lib"
    run_host gcc $(flags "$prefix" tickpool-static)
}

readonly INSTALLED=(install_honours_destdir_and_can_be_moved versions_agree
    pkg_config_links_shared_and_static host_can_choose_another_allocator
    shared_library_uses_the_allocator_of_the_process static_library_has_a_private_jemalloc
    posix_library_can_be_preloaded_or_linked
    cmake_finds_the_package debian_package_is_usable scheduler_is_installed_on_request
    system_allocator_build_needs_no_jemalloc plugin_can_be_unloaded clang_builds_it_cleanly
    bazel_project_takes_it_from_git)
readonly FROM_SOURCE=(amalgamation_builds_with_no_flags amalgamation_passes_the_contract
    plugin_that_holds_the_amalgamation_can_be_unloaded time_is_kept_under_libfaketime
    musl_passes_the_contract musl_loads_it_as_a_plugin glibc_2_28_builds_and_runs_it
    cmake_adds_it_as_a_subdirectory cmake_fetches_it_from_git cmake_installs_it)

case $* in
installed) checks=("${INSTALLED[@]}") ;;
source) checks=("${FROM_SOURCE[@]}") ;;
"") checks=("${INSTALLED[@]}" "${FROM_SOURCE[@]}") ;;
*) die "give installed, source, or nothing for both" ;;
esac
for check in "${checks[@]}"; do
    began=$SECONDS
    printf '%s: ' "${check//_/ }"
    $check
    echo "$((SECONDS - began)) s"
done
echo "package: ${#checks[@]} passed, 0 failed"
