/* The form of a line. */
#include "scheduler/line.h"

#include "scheduler/json.h"
#include "scheduler/output.h"
#include "scheduler/support.h"

enum { MAX_DIGITS = sizeof "-9223372036854775808" - 1, DECIMAL = 10, PIECE_SIZE = 1 << 20 };

size_t line_size(const struct task *task) {
    return sizeof "{'id':'','due_ms':,'fired_ms':,'payload':null}\n" + (size_t)2 * MAX_DIGITS +
           task->escaped_size;
}

void line_flush(struct lines *lines) {
    const size_t written = output_write(lines->text, lines->size);
    if (written == lines->size)
        lines->delivered += lines->gathered;
    else
        for (size_t i = 0; i < written; i++)
            lines->delivered += lines->text[i] == '\n';
    lines->size = lines->gathered = 0;
}

static inline void put(struct lines *lines, const char *text, size_t size) {
    for (size_t room; size > (room = lines->capacity - lines->size); text += room, size -= room) {
        memcpy(lines->text + lines->size, text, room);
        lines->size += room;
        line_flush(lines);
    }
    memcpy(lines->text + lines->size, text, size);
    lines->size += size;
}

static inline void put_literal(struct lines *lines, const char *text) {
    put(lines, text, strlen(text));
}

/* printf would take longer than the rest of a firing. */
static void put_number(struct lines *lines, int64_t number) {
    char digits[MAX_DIGITS], *const end = digits + sizeof digits, *start = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--start = (char)('0' + rest % DECIMAL);
    while (rest /= DECIMAL);
    if (number < 0)
        *--start = '-';
    put(lines, start, (size_t)(end - start));
}

static void put_string(struct lines *lines, const char *text, size_t size, bool is_plain) {
    put_literal(lines, "\"");
    for (size_t done = 0; done < size; done++) {
        const size_t plain = is_plain ? size : json_plain_prefix(text + done, size - done);
        put(lines, text + done, plain);
        done += plain;
        char escape[MAX_ESCAPE];
        if (done < size)
            put(lines, escape, json_escape(escape, text[done]));
    }
    put_literal(lines, "\"");
}

void line_append(struct lines *lines, const struct task *task, int64_t fired_ms) {
    const bool is_plain = task->escaped_size == task->id_size + task->payload_size;
    put_literal(lines, "{\"id\":");
    put_string(lines, task_id(task), task->id_size, is_plain);
    put_literal(lines, ",\"due_ms\":");
    put_number(lines, task->key.due_ms);
    put_literal(lines, ",\"fired_ms\":");
    put_number(lines, fired_ms);
    put_literal(lines, ",\"payload\":");
    if (task->has_payload)
        put_string(lines, task_payload(task), task->payload_size, is_plain);
    else
        put_literal(lines, "null");
    put_literal(lines, "}\n");
    lines->gathered++;
}

static bool write_through_buffer(const struct task *task, int64_t fired_ms, size_t capacity) {
    struct lines lines = {.text = must_have(malloc(capacity)), .capacity = capacity};
    line_append(&lines, task, fired_ms);
    line_flush(&lines);
    free(lines.text);
    return lines.delivered > 0;
}

/* As JSON, a payload may take six times its size. */
bool line_write_long(const struct task *task, int64_t fired_ms) {
    if (line_size(task) > PIECE_SIZE && output_begin_pieces()) {
        const bool is_delivered = write_through_buffer(task, fired_ms, PIECE_SIZE);
        if (output_end_pieces())
            return is_delivered;
    }
    return write_through_buffer(task, fired_ms, line_size(task));
}
