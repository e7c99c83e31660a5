# usage: ./dev test layers -- Check the library's files for cycles of calls or includes, and for shared names
source tools/dev/common.bash

need_packages gcc
make_scratch

for file in timer/*/*.c executor/*.c platform/{unix,linux}/*.c; do
    mkdir -p "$scratch/${file%/*}"
    gcc -std=c11 -D_GNU_SOURCE -iquote . -I include -c "$file" -o "$scratch/${file%.c}.o"
done

# Prints "CALLER CALLEE" for each name that one file uses and another defines.
calls() {
    (cd "$scratch" && find . -name '*.o' -printf '%P\0' | xargs -0 nm -A -P) | sed 's/\.o:/ /' | awk '
        $3 == "U" { users[$2] = users[$2] " " $1 }
        $3 ~ /^[TDBR]$/ { definer[$2] = $1 }
        END {
            for (name in definer)
                for (i = split(users[name], list); i > 0; i--) print list[i], definer[name]
        }'
}

# Prints "INCLUDER INCLUDED". A source file and its header count as one, since an inline function in
# a header makes calls that leave no name behind.
includes() {
    grep -roP --include='*.[ch]' '^#include "\K[^"]+' timer executor platform |
        sed -E 's/\.[ch]:/ /; s/\.h$//'
}

pairs=$( (calls && includes) | awk '$1 != $2' | sort -u)
tsort <<<"$pairs" >/dev/null || die "these files use each other in a cycle"
for planted in 'timer/slot/slot timer/ops/start' 'executor/job executor/executor'; do
    ! tsort <<<"$pairs $planted" &>/dev/null || die "the planted cycle $planted was not caught"
done

shared=$(grep -roP '^(static|HOT) [^=(]*?\K\w+(?=\()' timer executor platform/*.[ch] \
    platform/{unix,linux,portable} |
    sort -u | cut -d : -f 2 | sort | uniq -d)
[[ -z $shared ]] || die "static functions share these names: $shared"
echo "No cycle among $(wc -l <<<"$pairs") uses between files, and no static function shares a name."
