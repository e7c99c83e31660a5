/* The threads' clocks. */
#include "tests/schedule/machine/knowledge.h"

#include <string.h>

struct knowledge known_by[THREADS_MOST];

void knowledge_reset(void) {
    memset(known_by, 0, sizeof known_by);
}

static void moment_begin(int thread) {
    struct knowledge *known = &known_by[thread];
    REQUIRE(known->happened.of[thread] < INT16_MAX - 1, "livelock: a thread's moments ran out");
    known->visible.of[thread] = ++known->happened.of[thread];
}

void knowledge_release(struct knowledge *into) {
    knowledge_merge(into, &known_by[this_thread]);
    moment_begin(this_thread);
}

static void sights_merge(struct knowledge *into, const struct knowledge *from) {
    moments_merge(&into->visible, &from->visible);
    moments_merge(&into->ordered, &from->ordered);
}

void knowledge_show(struct knowledge *into) {
    sights_merge(into, &known_by[this_thread]);
    moment_begin(this_thread);
}

void knowledge_see(const struct knowledge *from) {
    sights_merge(&known_by[this_thread], from);
}

void knowledge_fork(int child) {
    if (child != this_thread) {
        knowledge_release(&known_by[child]);
    }
    moment_begin(child);
}
