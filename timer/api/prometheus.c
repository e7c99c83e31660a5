/* Writes statistics in Prometheus's text format. The code does not use printf, so the locale does
 * not affect the output. */
#include <string.h>
#include <tickpool.h>

#include "platform/compiler.h"

/* These limits keep the length of the output far below INT_MAX. */
enum { MAX_SERVICES = 1024, MAX_NAME = 255 };
enum { DECIMAL = 10, MAX_DIGITS = 20, MICRO_PLACES = 6 };

static const struct metric {
    const char *name, *type, *help;
    size_t offset; /* The offset of the metric's field in tick_stats. */
} METRICS[] = {
    {"timers_live", "gauge", "Timers that have not ended.", offsetof(tick_stats, live)},
    {"timers_pending", "gauge", "Timers waiting to fire.", offsetof(tick_stats, pending)},
    {"callbacks_running", "gauge", "Callbacks in progress.", offsetof(tick_stats, running)},
    {"backlog_jobs", "gauge", "Firings that no worker has reached.", offsetof(tick_stats, backlog)},
    {"memory_bytes", "gauge", "Memory held.", offsetof(tick_stats, memory_bytes)},
    {"scheduled_total", "counter", "Timers started.", offsetof(tick_stats, scheduled)},
    {"fired_total", "counter", "Firings.", offsetof(tick_stats, fired)},
    {"missed_total", "counter", "Periods merged into one firing.", offsetof(tick_stats, missed)},
    {"prevented_total", "counter", "Firings dropped by a cancel or a disarm.",
     offsetof(tick_stats, prevented)},
    {"refused_total", "counter", "Timers refused at max_timers or max_posts.",
     offsetof(tick_stats, refused)},
    {"wakeups_total", "counter", "Wake-ups of the tick thread.", offsetof(tick_stats, wakeups)},
    {"compactions_total", "counter", "Compactions of the queue.",
     offsetof(tick_stats, compactions)},
};

static const struct metric LATENESS = {
    .name = "lateness_seconds",
    .type = "histogram",
    .help = "Callback start minus deadline.",
};

/* Each row of SEQUENCES is one form of well-formed UTF-8: the range of the first byte, the range of
 * the second byte, and the length. Prometheus rejects a whole scrape that has any other
 * sequence. */
enum { TAIL_MIN = 0x80, TAIL_MAX = 0xBF };
static const struct sequence {
    uint8_t first_min, first_max, second_min, second_max, length;
} SEQUENCES[] = {
    {0x01, 0x7F, 0x00, 0x00, 1}, {0xC2, 0xDF, 0x80, 0xBF, 2}, {0xE0, 0xE0, 0xA0, 0xBF, 3},
    {0xE1, 0xEC, 0x80, 0xBF, 3}, {0xED, 0xED, 0x80, 0x9F, 3}, {0xEE, 0xEF, 0x80, 0xBF, 3},
    {0xF0, 0xF0, 0x90, 0xBF, 4}, {0xF1, 0xF3, 0x80, 0xBF, 4}, {0xF4, 0xF4, 0x80, 0x8F, 4},
};

/* Returns the length in bytes of the character at `text`, or 0 if the character is malformed. */
static size_t character_length(const uint8_t *text) {
    for (size_t i = 0; i < sizeof SEQUENCES / sizeof *SEQUENCES; i++) {
        const struct sequence *form = &SEQUENCES[i];
        if (text[0] < form->first_min || text[0] > form->first_max) {
            continue;
        }
        for (size_t k = 1; k < form->length; k++) {
            if (text[k] < (k == 1 ? form->second_min : TAIL_MIN) ||
                text[k] > (k == 1 ? form->second_max : TAIL_MAX)) {
                return 0;
            }
        }
        return form->length;
    }
    return 0;
}

static bool name_is_valid(const char *name) {
    for (size_t at = 0; name && at <= MAX_NAME;) {
        if (name[at] == '\0') {
            return true;
        }
        const size_t length = character_length((const uint8_t *)name + at);
        if (length == 0) {
            break;
        }
        at += length;
    }
    return false;
}

static bool names_are_valid(const char *const *names, size_t count) {
    if (!names) {
        return count == 1;
    }
    for (size_t i = 0; i < count; i++) {
        if (!name_is_valid(names[i])) {
            return false;
        }
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(names[earlier], names[i]) == 0) {
                return false;
            }
        }
    }
    return true;
}

/* A writer stores the bytes that fit in its buffer, and counts all bytes in `length`. */
struct writer {
    char *buffer;
    size_t size, length;
};

static void put_char(struct writer *out, char c) {
    if (out->length < out->size) {
        out->buffer[out->length] = c;
    }
    out->length++;
}

static void put_text(struct writer *out, const char *text) {
    for (; *text; text++) {
        put_char(out, *text);
    }
}

static void put_escaped(struct writer *out, const char *text) {
    for (; *text; text++) {
        if (*text == '\\' || *text == '"') {
            put_char(out, '\\');
        }
        if (*text == '\n') {
            put_text(out, "\\n");
        } else {
            put_char(out, *text);
        }
    }
}

/* Writes value / 10^places exactly. */
static void put_number(struct writer *out, uint64_t value, int places) {
    char digits[MAX_DIGITS];
    int count = 0;
    for (; value != 0 || count <= places; value /= DECIMAL) {
        digits[count++] = (char)('0' + value % DECIMAL);
    }
    while (count > 0) {
        if (count == places) {
            put_char(out, '.');
        }
        put_char(out, digits[--count]);
    }
}

static void put_metric_name(struct writer *out, const struct metric *metric) {
    put_text(out, "tickpool_");
    put_text(out, metric->name);
}

static void put_comment(struct writer *out, const char *opening, const struct metric *metric,
                        const char *text) {
    put_text(out, opening);
    put_metric_name(out, metric);
    put_char(out, ' ');
    put_text(out, text);
    put_char(out, '\n');
}

static void put_heading(struct writer *out, const struct metric *metric) {
    put_comment(out, "# HELP ", metric, metric->help);
    put_comment(out, "# TYPE ", metric, metric->type);
}

struct sample {
    const char *suffix, *name; /* Either string may be null. */
    /* A histogram bucket's upper bound, which is UINT64_MAX for the last bucket. A sample that is
     * not a bucket has 0. */
    uint64_t bound_us;
    uint64_t value;
    int places;
};

static void put_sample(struct writer *out, const struct metric *metric, struct sample sample) {
    put_metric_name(out, metric);
    if (sample.suffix) {
        put_text(out, sample.suffix);
    }
    if (sample.name) {
        put_text(out, "{name=\"");
        put_escaped(out, sample.name);
    }
    if (sample.bound_us) {
        put_text(out, sample.name ? "\",le=\"" : "{le=\"");
        if (sample.bound_us == UINT64_MAX) {
            put_text(out, "+Inf");
        } else {
            put_number(out, sample.bound_us, MICRO_PLACES);
        }
    }
    put_text(out, sample.name || sample.bound_us ? "\"} " : " ");
    put_number(out, sample.value, sample.places);
    put_char(out, '\n');
}

static void put_lateness(struct writer *out, const tick_stats *stats, const char *name) {
    const size_t buckets = sizeof stats->lateness_buckets / sizeof *stats->lateness_buckets;
    uint64_t total = 0;
    for (size_t i = 0; i < buckets; i++) {
        total += stats->lateness_buckets[i];
        const uint64_t bound_us = i + 1 < buckets ? UINT64_C(1) << i : UINT64_MAX;
        put_sample(out, &LATENESS, (struct sample){"_bucket", name, bound_us, total, 0});
    }
    put_sample(out, &LATENESS,
               (struct sample){"_sum", name, 0, stats->lateness_sum_us, MICRO_PLACES});
    put_sample(out, &LATENESS, (struct sample){"_count", name, 0, total, 0});
}

PUBLIC int tick_format_prometheus(char *buffer, size_t size, const tick_stats *stats,
                                  const char *const *names, size_t count) {
    if ((!buffer && size > 0) || !stats || count == 0 || count > MAX_SERVICES ||
        !names_are_valid(names, count)) {
        return -EINVAL;
    }

    struct writer out = {.buffer = buffer, .size = size};
    for (size_t m = 0; m < sizeof METRICS / sizeof *METRICS; m++) {
        put_heading(&out, &METRICS[m]);
        for (size_t i = 0; i < count; i++) {
            struct sample sample = {.name = names ? names[i] : NULL};
            memcpy(&sample.value, (const char *)&stats[i] + METRICS[m].offset, sizeof sample.value);
            put_sample(&out, &METRICS[m], sample);
        }
    }
    put_heading(&out, &LATENESS);
    for (size_t i = 0; i < count; i++) {
        put_lateness(&out, &stats[i], names ? names[i] : NULL);
    }

    if (size > 0) {
        buffer[out.length < size ? out.length : size - 1] = '\0';
    }
    return (int)out.length;
}
