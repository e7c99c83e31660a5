/* Just enough HTTP/1.1 for GET requests without a body. Knows nothing of sockets or timers. */
#ifndef HTTP_H
#define HTTP_H

#include <stdbool.h>
#include <stddef.h>

enum { HTTP_MAX_HEAD = 8192 };

struct http_request {
    const char *refusal; /* The status to refuse it with, or null. */
    const char *path;    /* Points into the input. Null if refused. */
    bool keep_alive;
};

/* Parses the first request in place and returns its length, or 0 if more input is needed. */
size_t http_parse(char *input, size_t size, struct http_request *request);

/* Returns a response for the caller to free, or null if out of memory. */
char *http_format(const char *status, const char *body, bool keep_alive);

#endif
