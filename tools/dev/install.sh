# usage: ./dev install PREFIX [--system-malloc] [--scheduler] -- Install headers, libraries and pages; honours DESTDIR
source tools/dev/common.bash
source tools/dev/scheduler.bash

readonly BUILT=bazel-bin/tools/install SONAME=libtickpool.so.0

prefix=
with_scheduler=false
options=(--config=release)
for argument in "$@"; do
    case $argument in
    --system-malloc) options+=(--define=malloc=system) ;;
    --scheduler) with_scheduler=true ;;
    -*) options+=("$argument") ;;
    *)
        [[ -z $prefix && -n $argument ]] || die "install takes exactly one PREFIX"
        prefix=$(caller_path "$argument")
        ;;
    esac
done
[[ -n $prefix ]] || die "install needs a PREFIX, such as /usr/local"
root=${DESTDIR:+$(caller_path "$DESTDIR")}$prefix
version=$(library_version)

run_bazel build "${options[@]}" //tools/install:{libtickpool.a,$SONAME,link_options.txt} \
    //posix:libtickpool-posix.so

# fill_in TEMPLATE FOLDER
fill_in() {
    sed -e "s|@VERSION@|$version|" -e "s|@SONAME@|$SONAME|" \
        -e "s|@LINK_OPTIONS@|$(<$BUILT/link_options.txt)|" "$1" |
        install -D -m 644 /dev/stdin "$2/$(basename "$1" .in)"
}

install -D -m 644 -t "$root/include" include/tickpool.h* || die "cannot write to $root"
install -D -m 644 -t "$root/lib" $BUILT/libtickpool.a
ln -sf libtickpool.a "$root/lib/libtickpool-static.a" # A name that -l finds beside the shared one.
install -m 755 $BUILT/$SONAME "$root/lib/libtickpool.so.$version"
ln -sf "libtickpool.so.$version" "$root/lib/$SONAME"
ln -sf $SONAME "$root/lib/libtickpool.so"
install -m 755 -t "$root/lib" bazel-bin/posix/libtickpool-posix.so
for template in tools/install/*.pc.in; do
    fill_in "$template" "$root/lib/pkgconfig"
done
for template in tools/install/*.cmake.in; do
    fill_in "$template" "$root/lib/cmake/tickpool"
done
for section in man3 man7; do
    install -D -m 644 -t "$root/share/man/$section" man/$section/*
done
install -D -m 644 -t "$root/share/tickpool" tools/gdb/tickpool-gdb.py
# gdb looks for a library's script under its auto-load folder, by the library's whole path.
install -D -m 644 tools/gdb/tickpool-gdb.py \
    "$root/share/gdb/auto-load$prefix/lib/libtickpool.so.$version-gdb.py"
! $with_scheduler || install_scheduler "$root" "${options[@]}"
echo "Installed tickpool $version in $root"
