# seal.sh FOLDER LINK_OPTIONS OBJECT...: makes both libraries from one object file, whose only
# global names are the API's.
set -euo pipefail

readonly MINGW=x86_64-w64-mingw32 folder=$1 object=$1/tickpool.o
read -ra link_options <<<"$2"
shift 2

# Even in a partial link, ld sorts .pdata, and not its relocations, which ruins the unwind table.
# Under another name it is left alone until the final link.
parts=()
for part in "$@"; do
    parts+=("$folder/${#parts[@]}.${part##*/}")
    $MINGW-objcopy --rename-section ".pdata=.pdata\$tick" "$part" "${parts[-1]}"
done
$MINGW-ld -r -o "$object" "${parts[@]}"
$MINGW-objcopy --wildcard --keep-global-symbol='tick_*' "$object"

$MINGW-ar rcsD "$folder/libtickpool.a" "$object"
$MINGW-gcc-win32 -shared -static-libgcc -o "$folder/tickpool.dll" "$object" "${link_options[@]}" \
    -Wl,--no-insert-timestamp,--out-implib,"$folder/libtickpool.dll.a"
