/* Parses requests and formats responses. */
#include "http.h"

#include <stdio.h>
#include <string.h>

static const char END_OF_HEAD[] = "\r\n\r\n";

static struct http_request parse_head(char *headers) {
    char *line = strsep(&headers, "\r");
    const char *method = strsep(&line, " ");
    const char *path = strsep(&line, " ");
    const bool persistent = line && strcmp(line, "HTTP/1.1") == 0;
    if (!persistent && (!line || strcmp(line, "HTTP/1.0") != 0))
        return (struct http_request){.refusal = "400 Bad Request"};
    if (strcmp(method, "GET") != 0)
        return (struct http_request){.refusal = "501 Not Implemented"};
    /* A body that was ignored would be taken for the next request. */
    if (strcasestr(headers, "\ncontent-length") || strcasestr(headers, "\ntransfer-encoding"))
        return (struct http_request){.refusal = "413 Content Too Large"};
    return (struct http_request){
        .path = path, .keep_alive = persistent && !strcasestr(headers, "\nconnection: close")};
}

size_t http_parse(char *input, size_t size, struct http_request *request) {
    const char *end = memmem(input, size, END_OF_HEAD, strlen(END_OF_HEAD));
    if (!end) {
        *request = (struct http_request){.refusal = "431 Request Header Fields Too Large"};
        return size < HTTP_MAX_HEAD ? 0 : size;
    }
    const size_t length = (size_t)(end - input) + strlen(END_OF_HEAD);
    if (strnlen(input, length) < length) {
        *request = (struct http_request){.refusal = "400 Bad Request"};
    } else {
        input[length - 1] = '\0';
        *request = parse_head(input);
    }
    return length;
}

char *http_format(const char *status, const char *body, bool keep_alive) {
    char *response;
    const int length =
        asprintf(&response,
                 "HTTP/1.1 %s\r\nContent-Type: text/plain; charset=utf-8\r\n"
                 "Content-Length: %zu\r\n%s\r\n%s",
                 status, strlen(body), keep_alive ? "" : "Connection: close\r\n", body);
    return length < 0 ? NULL : response;
}
