/* Allocates tasks. */
#include "scheduler/task.h"

#include <malloc.h>

#include "scheduler/json.h"
#include "scheduler/support.h"

/* One task in four reaches each further level of the queue. */
static uint8_t pick_height(void) {
    static unsigned short seed[3];
    uint8_t height = 1;
    for (long bits = nrand48(seed); height < MAX_HEIGHT && bits % 4 == 3; bits /= 4)
        height++;
    return height;
}

struct task *task_create(const struct task *fields, const char *id) {
    const uint8_t height = pick_height();
    struct task *task = must_have(malloc(sizeof *task + height * sizeof(struct task *) +
                                         fields->id_size + fields->payload_size));
    memcpy(task, fields, sizeof *task);
    task->height = height;
    memcpy(task_id(task), id, task->id_size);
    return task;
}

void task_measure(struct task *task) {
    task->escaped_size =
        (uint32_t)(json_escaped_size(task_id(task), task->id_size, true) +
                   json_escaped_size(task_payload(task), task->payload_size, false));
}

int64_t task_cost(const struct task *task) {
    return (int64_t)(malloc_usable_size((void *)task) + sizeof(size_t));
}
