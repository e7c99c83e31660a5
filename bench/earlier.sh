# Puts the static library of the commit $1, named by its full id, where the programs "earlier*" of
# this folder link it. That commit builds itself with its own ./dev, once: the result is cached.
source tools/dev/common.bash

readonly CACHED=$CACHE/commits/$1/libtickpool.a

if [[ ! -f $CACHED ]]; then
    echo "dev: building commit $1" >&2
    make_scratch
    git archive --prefix=source/ "$1" | tar -x -C "$scratch"
    # This ends the server and removes its output, which would outlive the sources.
    trap '"$scratch/source/dev" bazel clean --expunge &>/dev/null; rm -rf "$scratch"' EXIT
    DESTDIR='' quietly "$scratch/source/dev" install "$scratch"
    install -D -m 644 "$scratch/lib/libtickpool.a" "$CACHED.$$"
    mv "$CACHED.$$" "$CACHED"
fi
install -D -m 644 --compare "$CACHED" bench/results/earlier/libtickpool.a
