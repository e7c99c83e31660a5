# usage: ./dev test layers -- Check the library's files for cycles of calls, and for shared names
source tools/dev/common.bash

need_packages gcc
make_scratch

for file in timer/*/*.c executor/*.c platform/linux/*.c; do
    gcc -std=c11 -D_GNU_SOURCE -iquote . -I include -c "$file" -o "$scratch/${file//\//-}.o"
done

# Prints "CALLER CALLEE" for each name that one file uses and another defines.
calls() {
    nm -A -P "$scratch"/*.o | awk '
        $3 == "U" { users[$2] = users[$2] " " $1 }
        $3 ~ /^[TDBR]$/ { definer[$2] = $1 }
        END {
            for (name in definer)
                for (i = split(users[name], list); i > 0; i--) print list[i], definer[name]
        }'
}

pairs=$(calls)
tsort <<<"$pairs" >/dev/null || die "these files call each other in a cycle"
read -r caller callee <<<"$pairs"
! tsort <<<"$pairs $callee $caller" &>/dev/null || die "the planted cycle was not caught"

shared=$(grep -roP '^(static|HOT) [^=(]*?\K\w+(?=\()' timer executor platform/*.[ch] platform/linux |
    sort -u | cut -d : -f 2 | sort | uniq -d)
[[ -z $shared ]] || die "static functions share these names: $shared"
echo "No cycle among $(wc -l <<<"$pairs") uses between files, and no static function shares a name."
