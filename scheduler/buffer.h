/* Bytes that grow at their end. */
#ifndef SCHEDULER_BUFFER_H
#define SCHEDULER_BUFFER_H

#include "scheduler/support.h"

/* Zeroed, it is empty. */
struct buffer {
    char *bytes;
    size_t size, capacity;
};

/* Makes room for `size` more bytes, and returns where they go. */
static inline char *buffer_reserve(struct buffer *buffer, size_t size) {
    if (!buffer->bytes || buffer->size + size > buffer->capacity) {
        buffer->capacity = 2 * buffer->size + size + 1;
        buffer->bytes = must_have(realloc(buffer->bytes, buffer->capacity));
    }
    return buffer->bytes + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size) {
    if (size)
        memcpy(buffer_reserve(buffer, size), bytes, size);
    buffer->size += size;
}

static inline void buffer_free(struct buffer *buffer) {
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

#endif
