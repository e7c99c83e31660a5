# Prints a Markdown page's code blocks in one language, so that a compiler's errors name the page.
#   awk -v language=c -f code_blocks.awk PAGE

/^```/ { inside = 0 }
inside { print }
$0 == "```" language { inside = found = 1; printf "#line %d \"%s\"\n", FNR + 1, FILENAME }
END { exit !found }
