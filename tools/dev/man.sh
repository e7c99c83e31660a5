# usage: ./dev man [NAME] -- Write the pages in man/ from the header's comments, or show one
source tools/dev/common.bash

(($# <= 1)) || die "man takes at most one NAME"
if (($#)); then
    need_packages man-db
    exec man -M man "$1"
fi

need_packages python3
make_scratch
python3 -B -m tools.man include/tickpool.h "$scratch"
rm -rf man/man3 man/man7
cp -R "$scratch"/man{3,7} man
echo "Wrote man/man3 and man/man7."
