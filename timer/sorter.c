/* A natural merge sort over segments. It frees its input as it goes, so it needs almost no memory
 * of its own, and hints that arrive in order are never moved. */
#include "timer/sorter.h"

#include "timer/presort.h"

/* Merges until one side runs out or `room` hints are written, and returns how many were. */
static uint32_t merge(const struct hint **left, const struct hint *left_end,
                      const struct hint **right, const struct hint *right_end, struct hint *out,
                      uint32_t room) {
    const struct hint *a = *left;
    const struct hint *b = *right;
    uint32_t written = 0;
    while (written < room && a != left_end && b != right_end) {
        const bool take_right = hint_before(b, a);
        out[written++] = *(take_right ? b : a);
        a += !take_right;
        b += take_right;
    }
    *left = a;
    *right = b;
    return written;
}

static uint32_t at_most(uint32_t value, uint32_t limit) {
    return value < limit ? value : limit;
}

/* Merges each pair of neighbouring sorted stretches of `width` hints. */
static void merge_pass(const struct hint *from, struct hint *to, uint32_t count, uint32_t width) {
    for (uint32_t done = 0; done < count;) {
        const struct hint *left = from + done;
        const struct hint *middle = from + at_most(done + width, count);
        const struct hint *right = middle;
        const struct hint *end = from + at_most(done + 2 * width, count);
        done += merge(&left, middle, &right, end, to + done, count);
        while (left != middle) {
            to[done++] = *left++;
        }
        while (right != end) {
            to[done++] = *right++;
        }
    }
}

static void segment_sort(struct segment *segment) {
    struct hint *hints = segment_front(segment);
    const uint32_t count = segment_count(segment);
    uint32_t ascending = 1;
    while (ascending < count && hint_before(&hints[ascending - 1], &hints[ascending])) {
        ascending++;
    }
    if (ascending == count) {
        return;
    }
    struct hint scratch[SEGMENT_HINTS];
    for (uint32_t width = 1; width < count; width *= 4) {
        merge_pass(hints, scratch, count, width);
        merge_pass(scratch, hints, count, 2 * width);
    }
}

/* Moves the first ascending stretch of `runs` to `to`, which is empty. */
static void run_detach(struct hint_list *runs, struct hint_list *to) {
    do {
        list_append(to, list_detach(runs));
    } while (runs->first != NULL &&
             !hint_before(segment_front(runs->first), segment_back(to->last)));
}

static enum sort_status merge_step(struct sorter *sorter, struct memory *memory) {
    if (!list_reserve(&sorter->merged, memory)) {
        return SORT_NO_MEMORY;
    }
    struct segment *a = sorter->left.first;
    struct segment *b = sorter->right.first;
    struct segment *out = sorter->merged.last;
    const struct hint *left = segment_front(a);
    const struct hint *right = segment_front(b);
    const uint32_t written = merge(&left, a->hints + a->end, &right, b->hints + b->end,
                                   out->hints + out->end, SEGMENT_HINTS - out->end);
    out->end += written;
    sorter->merged.count += written;
    list_drop(&sorter->left, memory, (uint32_t)(left - segment_front(a)));
    list_drop(&sorter->right, memory, (uint32_t)(right - segment_front(b)));

    if (sorter->left.first == NULL || sorter->right.first == NULL) {
        list_splice(&sorter->runs, &sorter->merged);
        list_splice(&sorter->runs, &sorter->left);
        list_splice(&sorter->runs, &sorter->right);
    }
    return SORT_UNFINISHED;
}

enum sort_status sorter_step(struct sorter *sorter, struct memory *memory) {
    if (sorter->input.first != NULL) {
        if (sorter->presorted == 0) {
            sorter->presorted = presort(sorter->input.first, memory);
        }
        sorter->presorted--;
        struct segment *segment = list_detach(&sorter->input);
        segment_sort(segment);
        list_append(&sorter->runs, segment);
        return SORT_UNFINISHED;
    }
    if (sorter->left.first == NULL) {
        if (sorter->runs.first != NULL) {
            run_detach(&sorter->runs, &sorter->left);
        }
        if (sorter->runs.first == NULL) {
            return SORT_FINISHED;
        }
        run_detach(&sorter->runs, &sorter->right);
    }
    return merge_step(sorter, memory);
}

void sorter_empty(struct sorter *sorter, struct hint_list *to) {
    sorter->presorted = 0;
    list_splice(to, &sorter->input);
    list_splice(to, &sorter->runs);
    list_splice(to, &sorter->left);
    list_splice(to, &sorter->right);
    list_splice(to, &sorter->merged);
}
