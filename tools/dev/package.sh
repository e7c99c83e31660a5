# usage: ./dev package [FOLDER] -- Build a Debian package, in the current folder by default
source tools/dev/common.bash

(($# <= 1)) || die "package takes at most one FOLDER"
destination=$(caller_path "${1:-.}")
need_packages dpkg-dev
make_scratch
umask 022

root=$scratch/debian/tickpool
DESTDIR=$root ./dev install /usr >&2
library=$root/usr/lib/libtickpool.so.$(library_version)
install -D -m 644 /usr/share/doc/libjemalloc-dev/copyright \
    "$root/usr/share/doc/tickpool/copyright.jemalloc"
gzip -9 --no-name --recursive "$root/usr/share/man"

# dpkg-shlibdeps runs only at the top of a source package.
touch "$scratch/debian/control"
mkdir "$root/DEBIAN"
depends=$(cd "$scratch" && dpkg-shlibdeps --warnings=0 -O "$library")

cat >"$root/DEBIAN/control" <<END
Package: tickpool
Version: $(library_version)
Architecture: $(dpkg --print-architecture)
Maintainer: The tickpool project
Section: libdevel
Priority: optional
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${depends#*=}
Built-Using: $(dpkg-query --show --showformat='${source:Package} (= ${source:Version})' libjemalloc-dev)
Description: timer service with a worker pool, for multithreaded servers
 The shared and static libraries, the C and C++ headers, a library that runs
 POSIX timers on them, manual pages, and files for pkg-config, CMake and gdb.
END
echo "activate-noawait ldconfig" >"$root/DEBIAN/triggers"

mkdir -p "$destination"
dpkg-deb --root-owner-group --build "$root" "$destination"
