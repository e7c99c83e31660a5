/* An inbox is a chain of segments that the owner fills and the drainer frees. */
#include "timer/inbox.h"

bool inbox_init(struct inbox *inbox, struct memory *memory) {
    inbox->reading = inbox->writing = segment_create(memory);
    return inbox->writing != NULL;
}

void inbox_destroy(struct inbox *inbox, struct memory *memory) {
    while (inbox->reading != NULL) {
        struct segment *segment = inbox->reading;
        inbox->reading = segment->next;
        segment_destroy(memory, segment);
    }
}

void inbox_reserve(struct inbox *inbox, struct memory *memory) {
    if (inbox->write_at == SEGMENT_HINTS) {
        struct segment *fresh = segment_create(memory);
        if (fresh != NULL) {
            inbox->writing->next = fresh; /* Published by the next push. */
            inbox->writing = fresh;
            inbox->write_at = 0;
        }
    }
}

/*  owner                       drainer
 *  store `pushed`              exchange `listed` to false
 *  exchange `listed` to true   load `pushed`
 *
 * If the owner's exchange comes first the drainer sees the hint; if not, the owner lists anew. */
bool inbox_push(struct inbox *inbox, struct inbox_stack *stack, const struct hint *hint) {
    if (inbox->write_at == SEGMENT_HINTS) {
        return false;
    }
    inbox->writing->hints[inbox->write_at++] = *hint;
    /* Release: publishes the hint to the acquire load in inbox_drain. */
    atomic_store_explicit(&inbox->pushed,
                          atomic_load_explicit(&inbox->pushed, memory_order_relaxed) + 1,
                          memory_order_release);
    if (!atomic_exchange(&inbox->listed, true)) {
        struct inbox *top = atomic_load(&stack->top);
        do {
            inbox->next_listed = top;
        } while (!atomic_compare_exchange_weak(&stack->top, &top, inbox));
    }
    return true;
}

static void inbox_drain(struct inbox *inbox, struct memory *memory,
                        void (*accept)(void *context, const struct hint *hints, uint32_t count),
                        void *context) {
    const uint64_t pushed = atomic_load_explicit(&inbox->pushed, memory_order_acquire);
    while (inbox->drained != pushed) {
        if (inbox->read_at == SEGMENT_HINTS) {
            struct segment *spent = inbox->reading;
            inbox->reading = spent->next;
            inbox->read_at = 0;
            segment_destroy(memory, spent);
        }
        const uint32_t room = SEGMENT_HINTS - inbox->read_at;
        const uint64_t waiting = pushed - inbox->drained;
        const uint32_t count = waiting < room ? (uint32_t)waiting : room;
        accept(context, &inbox->reading->hints[inbox->read_at], count);
        inbox->read_at += count;
        inbox->drained += count;
    }
}

void inbox_drain_all(struct inbox_stack *stack, struct memory *memory,
                     void (*accept)(void *context, const struct hint *hints, uint32_t count),
                     void *context) {
    struct inbox *next =
        atomic_load(&stack->top) != NULL ? atomic_exchange(&stack->top, NULL) : NULL;
    while (next != NULL) {
        struct inbox *inbox = next;
        next = inbox->next_listed;
        atomic_exchange(&inbox->listed, false);
        inbox_drain(inbox, memory, accept, context);
    }
}
