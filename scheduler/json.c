/* Escapes text for JSON. */
#include "scheduler/json.h"

#include <string.h>
#include <wchar.h>

enum { FIRST_NON_ASCII = 0x80, LAST_CODE_POINT = 0x10FFFF, HEX = 16 };

size_t json_plain_prefix(const char *text, size_t size) {
    size_t length = 0;
    while (length < size) {
        const unsigned char byte = (unsigned char)text[length];
        if (byte < ' ' || byte == '"' || byte == '\\')
            break;
        if (byte < FIRST_NON_ASCII) {
            length++;
            continue;
        }
        wchar_t character = 0;
        const size_t step = mbrtowc(&character, text + length, size - length, &(mbstate_t){0});
        if (step > size - length || character > LAST_CODE_POINT)
            break;
        length += step;
    }
    return length;
}

size_t json_escape(char escape[MAX_ESCAPE], char byte, bool is_name) {
    static const char replacement[] = {'\xEF', '\xBF', '\xBD'};
    static const char digits[] = "0123456789abcdef";
    static const char letters[FIRST_NON_ASCII] = {
        ['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
        ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    const unsigned char code = (unsigned char)byte;
    if (code >= FIRST_NON_ASCII) {
        memcpy(escape, replacement, sizeof replacement);
        escape[sizeof replacement] = digits[code / HEX];
        escape[sizeof replacement + 1] = digits[code % HEX];
        return sizeof replacement + (is_name ? 2 : 0);
    }
    escape[0] = '\\';
    escape[1] = letters[code];
    if (letters[code])
        return 2;
    const char number[] = {'u', '0', '0', digits[code / HEX], digits[code % HEX]};
    memcpy(escape + 1, number, sizeof number);
    return MAX_ESCAPE;
}

size_t json_escaped_size(const char *text, size_t size, bool is_name) {
    size_t escaped = size;
    for (size_t done = 0; (done += json_plain_prefix(text + done, size - done)) < size; done++) {
        char escape[MAX_ESCAPE];
        escaped += json_escape(escape, text[done], is_name) - 1;
    }
    return escaped;
}

void json_print(FILE *file, const char *text, size_t size) {
    for (size_t done = 0; done < size; done++) {
        done += fwrite(text + done, 1, json_plain_prefix(text + done, size - done), file);
        char escape[MAX_ESCAPE];
        if (done < size)
            fwrite(escape, 1, json_escape(escape, text[done], false), file);
    }
}
