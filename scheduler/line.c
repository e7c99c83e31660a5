/* The form of a line. */
#include "scheduler/line.h"

#include "scheduler/json.h"
#include "scheduler/support.h"

enum { MAX_DIGITS = sizeof "-9223372036854775808" - 1 };
enum { START, ID, MIDDLE, PAYLOAD, END, PARTS };

size_t line_size(const struct task *task) {
    return sizeof "{'id':'','due_ms':,'fired_ms':,'payload':null}\n" + (size_t)2 * MAX_DIGITS +
           task->escaped_size;
}

/* printf would take longer than the rest of a firing. */
char *line_put_number(char *text, int64_t number) {
    char digits[MAX_DIGITS], *const end = digits + sizeof digits, *start = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--start = (char)('0' + rest % DECIMAL);
    while (rest /= DECIMAL);
    if (number < 0)
        *--start = '-';
    return mempcpy(text, start, (size_t)(end - start));
}

static inline char *put(char *text, const char *literal) {
    return mempcpy(text, literal, strlen(literal));
}

void line_begin(struct line *line, const struct task *task, int64_t fired_ms, const char *receipt) {
    line->task = task;
    line->part = START;
    line->done = line->plain_end = 0;

    char *text = line_put_number(put(line->middle, "\",\"due_ms\":"), task->key.due_ms);
    text = line_put_number(put(text, ",\"fired_ms\":"), fired_ms);
    text = task->has_payload ? put(text, ",\"payload\":\"") : put(text, ",\"payload\":null");
    line->middle_size = (size_t)(text - line->middle);

    text = task->has_payload ? put(line->end, "\"") : line->end;
    if (receipt) {
        text = put(put(put(text, ",\"receipt\":\""), receipt), "\",\"attempt\":");
        text = line_put_number(text, (int64_t)task->attempts + 1);
    }
    line->end_size = (size_t)(put(text, "}\n") - line->end);
}

size_t line_fill(struct line *line, char *text, size_t room) {
    static const char start[] = "{\"id\":\"";
    const struct task *task = line->task;
    const char *const parts[PARTS] = {start, task_id(task), line->middle, task_payload(task),
                                      line->end};
    const size_t sizes[PARTS] = {sizeof start - 1, task->id_size, line->middle_size,
                                 task->payload_size, line->end_size};
    const bool is_plain = task->escaped_size == task->id_size + task->payload_size;
    size_t filled = 0;
    for (; line->part < PARTS; line->part++, line->done = line->plain_end = 0) {
        const char *part = parts[line->part];
        const size_t size = sizes[line->part];
        while (line->done < size) {
            if (is_plain || (line->part != ID && line->part != PAYLOAD))
                line->plain_end = size;
            else if (line->plain_end <= line->done)
                line->plain_end =
                    line->done + json_plain_prefix(part + line->done, size - line->done);
            const size_t plain = line->plain_end - line->done;
            if (room - filled < (plain ? 1 : MAX_ESCAPE))
                return filled;
            if (plain) {
                const size_t piece = plain < room - filled ? plain : room - filled;
                memcpy(text + filled, part + line->done, piece);
                filled += piece;
                line->done += piece;
            } else {
                filled += json_escape(text + filled, part[line->done++], line->part == ID);
            }
        }
    }
    line->task = NULL;
    return filled;
}
