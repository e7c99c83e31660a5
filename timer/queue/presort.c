/* The sort makes two stable passes. Each deadline is scaled to a two-digit key within the range of
 * the deadlines, and the passes sort by the low digit and then by the high digit. */
#include "timer/queue/presort.h"

#include <string.h>

#include "platform/compiler.h"

enum {
    PRESORT_SEGMENTS = 5,
    PRESORT_ENTRIES = PRESORT_SEGMENTS * SEGMENT_ENTRIES,
    /* This many entries that are out of place cost less to sort by insertion. */
    FEW_DESCENTS = SEGMENT_ENTRIES / 4,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
};

struct scratch {
    /* Each array first counts the keys with each digit, and then holds where the next such key
     * goes. */
    alignas(CACHE_LINE) uint16_t low[DIGITS], high[DIGITS];
    struct entry from[PRESORT_ENTRIES], to[PRESORT_ENTRIES];
};

struct range {
    int64_t earliest, latest;
    uint32_t segments, entries;
    uint32_t descents; /* The number of entries that are earlier than some entry before them. */
};

static struct range range_of(const struct segment *segment) {
    struct range range = {TIME_NEVER, TIME_MIN, 0, 0, 0};
    for (; segment != NULL && range.segments < PRESORT_SEGMENTS; segment = segment->next) {
        range.segments++;
        range.entries += segment_count(segment);
        for (uint32_t i = segment->begin; i < segment->end; i++) {
            const int64_t deadline = segment->entries[i].deadline;
            range.descents += deadline < range.latest;
            range.earliest = time_min(range.earliest, deadline);
            range.latest = deadline > range.latest ? deadline : range.latest;
        }
    }
    return range;
}

static void counts_to_places(uint16_t *counts) {
    for (uint32_t digit = 0, place = 0; digit < DIGITS; digit++) {
        const uint32_t count = counts[digit];
        counts[digit] = (uint16_t)place;
        place += count;
    }
}

static void radix_sort(struct scratch *scratch, uint32_t count, const struct range *range) {
    const uint64_t earliest = (uint64_t)range->earliest;
    uint32_t shift = 0;
    while (((uint64_t)range->latest - earliest) >> shift >= DIGITS * DIGITS) {
        shift++;
    }
    memset(scratch->low, 0, sizeof scratch->low);
    memset(scratch->high, 0, sizeof scratch->high);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t key = ((uint64_t)scratch->from[i].deadline - earliest) >> shift;
        scratch->low[key % DIGITS]++;
        scratch->high[key / DIGITS]++;
    }
    counts_to_places(scratch->low);
    counts_to_places(scratch->high);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t key = ((uint64_t)scratch->from[i].deadline - earliest) >> shift;
        scratch->to[scratch->low[key % DIGITS]++] = scratch->from[i];
    }
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t key = ((uint64_t)scratch->to[i].deadline - earliest) >> shift;
        scratch->from[scratch->high[key / DIGITS]++] = scratch->to[i];
    }
}

uint32_t presort(struct segment *first, struct memory *memory, uint64_t *work) {
    const struct range range = range_of(first);
    *work += range.entries;
    struct scratch *scratch =
        range.descents > FEW_DESCENTS ? memory_allocate(memory, sizeof *scratch, CACHE_LINE) : NULL;
    if (scratch == NULL) {
        return range.segments;
    }
    uint32_t count = 0;
    struct segment *segment = first;
    for (uint32_t i = 0; i < range.segments; i++, segment = segment->next) {
        memcpy(&scratch->from[count], segment_front(segment),
               segment_count(segment) * sizeof(struct entry));
        count += segment_count(segment);
    }
    radix_sort(scratch, count, &range);
    const struct entry *sorted = scratch->from;
    for (segment = first; sorted != scratch->from + count; segment = segment->next) {
        memcpy(segment_front(segment), sorted, segment_count(segment) * sizeof *sorted);
        sorted += segment_count(segment);
    }
    memory_free(memory, scratch, sizeof *scratch);
    return range.segments;
}
