# usage: ./dev compile-commands -- Write compile_commands.json for clangd and other tools
source tools/dev/sources.bash

need_packages jq
project_files | grep -E '\.(c|cc|cpp)$' | while read -r file; do
    jq --null-input --arg directory "$CHECKOUT" --arg file "$file" \
        --arg command "$(compile_command "$file") -c $file" '{$directory, $file, $command}'
done | jq --slurp . >compile_commands.json
echo "Wrote $CHECKOUT/compile_commands.json"
