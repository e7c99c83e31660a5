/* Text as the inside of a JSON string. SQLite may hold bytes that are not UTF-8, but JSON may not:
 * each becomes U+FFFD. In a name its value follows in hex, so that names stay distinct. These need
 * LC_CTYPE to be UTF-8. */
#ifndef SCHEDULER_JSON_H
#define SCHEDULER_JSON_H

#include <stdbool.h>
#include <stdio.h>

enum { MAX_ESCAPE = sizeof "\\u0000" - 1 };

/* The length of the longest prefix that JSON takes as it is. */
size_t json_plain_prefix(const char *text, size_t size);

/* Stores what stands for a byte that ended such a prefix, and returns its size: at least 2. */
size_t json_escape(char escape[MAX_ESCAPE], char byte, bool is_name);

size_t json_escaped_size(const char *text, size_t size, bool is_name);

void json_print(FILE *file, const char *text, size_t size);

#endif
