/* The sorter is a natural merge sort over segments. It frees its input as it goes, so it needs
 * almost no memory of its own. Entries that arrive in order are never moved. */
#include "timer/queue/sorter.h"

#include "timer/queue/presort.h"

/* Merges until one side runs out or `room` entries are written, and returns how many it wrote. */
static uint32_t entries_merge(const struct entry **left, const struct entry *left_end,
                              const struct entry **right, const struct entry *right_end,
                              struct entry *out, uint32_t room) {
    const struct entry *a = *left;
    const struct entry *b = *right;
    uint32_t written = 0;
    while (written < room && a != left_end && b != right_end) {
        const bool take_right = entry_before(b, a);
        out[written++] = *entry_either(a, b, take_right);
        a += !take_right;
        b += take_right;
    }
    *left = a;
    *right = b;
    return written;
}

/* Sorts by insertion, since the presort leaves few entries out of place. It leaves more if it had
 * no memory or the deadlines are equal, and the segment's size then bounds the cost. */
static void segment_sort(struct segment *segment) {
    struct entry *entries = segment_front(segment);
    for (uint32_t i = 1; i < segment_count(segment); i++) {
        if (entry_before(&entries[i], &entries[i - 1])) {
            const struct entry entry = entries[i];
            uint32_t hole = i;
            for (; hole > 0 && entry_before(&entry, &entries[hole - 1]); hole--) {
                entries[hole] = entries[hole - 1];
            }
            entries[hole] = entry;
        }
    }
}

static void input_step(struct sorter *sorter, struct pages *pages, uint64_t *work) {
    if (sorter->presorted == 0) {
        sorter->presorted = presort(sorter->input.first, pages->memory, work);
        return;
    }
    sorter->presorted--;
    struct segment *segment = list_detach(&sorter->input);
    *work += segment_count(segment);
    segment_sort(segment);
    list_append(&sorter->runs, segment);
}

/* Moves some more segments of the first ascending stretch in `runs` to the side of the merge that
 * is being filled. */
static void side_step(struct sorter *sorter, uint64_t *work) {
    struct list *runs = &sorter->runs;
    struct list *side = &sorter->sides[sorter->complete_sides];
    for (uint32_t moved = 0; moved < SEGMENT_ENTRIES; moved++, ++*work) {
        if (runs->first == NULL || (side->last != NULL && entry_before(segment_front(runs->first),
                                                                       segment_back(side->last)))) {
            sorter->complete_sides++;
            return;
        }
        list_append(side, list_detach(runs));
    }
}

static enum sort_status merge_step(struct sorter *sorter, struct pages *pages, uint64_t *work) {
    if (!list_reserve(&sorter->merged, pages)) {
        return SORT_NO_MEMORY;
    }
    struct segment *a = sorter->sides[0].first;
    struct segment *b = sorter->sides[1].first;
    struct segment *out = sorter->merged.last;
    const struct entry *left = segment_front(a);
    const struct entry *right = segment_front(b);
    const uint32_t written = entries_merge(&left, a->entries + a->end, &right, b->entries + b->end,
                                           out->entries + out->end, SEGMENT_ENTRIES - out->end);
    *work += written;
    out->end += written;
    sorter->merged.count += written;
    list_drop(&sorter->sides[0], pages, (uint32_t)(left - segment_front(a)));
    list_drop(&sorter->sides[1], pages, (uint32_t)(right - segment_front(b)));

    if (sorter->sides[0].first == NULL || sorter->sides[1].first == NULL) {
        list_splice(&sorter->runs, &sorter->merged);
        list_splice(&sorter->runs, &sorter->sides[0]);
        list_splice(&sorter->runs, &sorter->sides[1]);
        sorter->complete_sides = 0;
    }
    return SORT_UNFINISHED;
}

enum sort_status sorter_step(struct sorter *sorter, struct pages *pages, uint64_t *work) {
    if (sorter->input.first != NULL) {
        input_step(sorter, pages, work);
    } else if (sorter->complete_sides < 2) {
        side_step(sorter, work);
    } else {
        return sorter->sides[1].first != NULL ? merge_step(sorter, pages, work) : SORT_FINISHED;
    }
    return SORT_UNFINISHED;
}

size_t sorter_count(const struct sorter *sorter) {
    return sorter->input.count + sorter->runs.count + sorter->sides[0].count +
           sorter->sides[1].count + sorter->merged.count;
}

void sorter_empty(struct sorter *sorter, struct list *to) {
    list_splice(to, &sorter->input);
    list_splice(to, &sorter->runs);
    list_splice(to, &sorter->sides[0]);
    list_splice(to, &sorter->sides[1]);
    list_splice(to, &sorter->merged);
    *sorter = (struct sorter){0};
}
