# amalgamate.sh FOLDER: writes tickpool.c and the headers there. Run from the top of the checkout,
# by ./dev amalgamate and by CMakeLists.txt, with any POSIX shell.
# shellcheck shell=sh
set -eu

# Two files suit only a sealed library: they would take over the host's malloc or thread-locals.
sources=$(find executor platform timer -name '*.[ch]' ! -path platform/memory_jemalloc.c \
    ! -path platform/windows/thread_local.c | LC_ALL=C sort)
mkdir -p -- "$1"
trap 'rm -f -- "$1/tickpool.c.new"' EXIT
# shellcheck disable=SC2086 # A list of paths without spaces.
LC_ALL=C awk -f tools/install/amalgamate.awk $sources >"$1/tickpool.c.new"
for header in include/tickpool.h include/tickpool.hpp; do
    cmp -s "$header" "$1/${header#*/}" || cp -f -- "$header" "$1"
done
mv -- "$1/tickpool.c.new" "$1/tickpool.c"
