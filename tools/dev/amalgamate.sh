# usage: ./dev amalgamate FOLDER -- Write the library as tickpool.c, with its headers
source tools/dev/common.bash

[[ $# == 1 && -n $1 && $1 != -* ]] || die "amalgamate takes exactly one FOLDER"
folder=$(caller_path "$1")
sh tools/install/amalgamate.sh "$folder" || die "cannot write to $folder"
echo "Wrote tickpool.c, tickpool.h and tickpool.hpp in $folder"
