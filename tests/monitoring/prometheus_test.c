/* tick_format_prometheus: its figures, its labels, short buffers and bad arguments. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tickpool.h>

enum { MAX_SERVICES = 1024, MAX_NAME = 255 };

static char page[1 << 16];
static tick_stats stats[MAX_SERVICES + 1];

static int format(const char *const *names, size_t count) {
    return tick_format_prometheus(page, sizeof page, stats, names, count);
}

static int format_named(const char *name) {
    return format(&name, 1);
}

static void expect_lines(const char *lines) {
    const char *found = strstr(page, lines);
    cr_assert(found && (found == page || found[-1] == '\n'), "no %s in:\n%s", lines, page);
}

Test(prometheus, each_field_has_its_metric) {
    stats[0] = (tick_stats){.live = 1,
                            .pending = 2,
                            .running = 3,
                            .backlog = 4,
                            .memory_bytes = 5,
                            .scheduled = 6,
                            .fired = UINT64_MAX,
                            .missed = 8,
                            .prevented = 9,
                            .refused = 10,
                            .wakeups = 11};
    const int length = format(NULL, 1);
    cr_assert_eq(length, (int)strlen(page));
    expect_lines("# TYPE tickpool_timers_live gauge\ntickpool_timers_live 1\n");
    expect_lines("tickpool_timers_pending 2\n");
    expect_lines("tickpool_callbacks_running 3\n");
    expect_lines("tickpool_backlog_jobs 4\n");
    expect_lines("tickpool_memory_bytes 5\n");
    expect_lines("# TYPE tickpool_scheduled_total counter\ntickpool_scheduled_total 6\n");
    expect_lines("tickpool_fired_total 18446744073709551615\n");
    expect_lines("tickpool_missed_total 8\n");
    expect_lines("tickpool_prevented_total 9\n");
    expect_lines("tickpool_refused_total 10\n");
    expect_lines("tickpool_wakeups_total 11\n");
    expect_lines("tickpool_compactions_total 0\n");
}

Test(prometheus, the_histogram_is_cumulative_and_in_seconds) {
    stats[0] = (tick_stats){.lateness_buckets = {[0] = 1, [20] = 2, [31] = 4},
                            .lateness_sum_us = UINT64_MAX};
    cr_assert_gt(format(NULL, 1), 0);
    expect_lines("# TYPE tickpool_lateness_seconds histogram\n"
                 "tickpool_lateness_seconds_bucket{le=\"0.000001\"} 1\n");
    expect_lines("tickpool_lateness_seconds_bucket{le=\"0.524288\"} 1\n"
                 "tickpool_lateness_seconds_bucket{le=\"1.048576\"} 3\n");
    expect_lines("tickpool_lateness_seconds_bucket{le=\"1073.741824\"} 3\n"
                 "tickpool_lateness_seconds_bucket{le=\"+Inf\"} 7\n"
                 "tickpool_lateness_seconds_sum 18446744073709.551615\n"
                 "tickpool_lateness_seconds_count 7\n");
}

Test(prometheus, several_services_share_each_heading) {
    stats[1] = (tick_stats){.live = 2, .lateness_buckets = {3}};
    cr_assert_gt(format((const char *const[]){"a", "b"}, 2), 0);
    expect_lines("tickpool_timers_live{name=\"a\"} 0\ntickpool_timers_live{name=\"b\"} 2\n");
    expect_lines("tickpool_lateness_seconds_count{name=\"a\"} 0\n"
                 "tickpool_lateness_seconds_bucket{name=\"b\",le=\"0.000001\"} 3\n");
}

Test(prometheus, a_name_stays_text) {
    cr_assert_gt(format_named("\"} 1\nx%n\\"), 0);
    expect_lines("tickpool_timers_live{name=\"\\\"} 1\\nx%n\\\\\"} 0\n");
}

Test(prometheus, a_name_must_be_utf8) {
    static const char *const good[] = {"",       "\x7f",   "\xc2\x80",   "\u0800",
                                       "\ud7ff", "\ue000", "\U00010000", "\U0010ffff"};
    static const char *const bad[] = {"\x80",         "\xc1\xbf",         "a\xc3",
                                      "\xe2\x82",     "\xe2\x82\"",       "\xe0\x9f\xbf",
                                      "\xed\xa0\x80", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80",
                                      "\xff"};
    for (size_t i = 0; i < sizeof good / sizeof *good; i++)
        cr_assert_gt(format_named(good[i]), 0, "good[%zu]", i);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        cr_assert_eq(format_named(bad[i]), -EINVAL, "bad[%zu]", i);
}

Test(prometheus, a_short_buffer_gets_a_terminated_prefix) {
    const int length = format(NULL, 1);
    cr_assert_eq(tick_format_prometheus(NULL, 0, stats, NULL, 1), length);
    for (size_t size = 1; size <= (size_t)length + 1; size++) {
        char *exact = malloc(size); /* So that AddressSanitizer sees an overrun. */
        cr_assert(tick_format_prometheus(exact, size, stats, NULL, 1) == length &&
                  memcmp(exact, page, size - 1) == 0 && exact[size - 1] == '\0');
        free(exact);
    }
}

Test(prometheus, the_limits_are_exact) {
    static char text[MAX_SERVICES + 1][MAX_NAME + 2];
    static const char *names[MAX_SERVICES + 1];
    for (int i = 0; i <= MAX_SERVICES; i++) {
        snprintf(text[i], sizeof text[i], "%-*d", MAX_NAME, i);
        names[i] = text[i];
    }
    cr_assert_gt(format(names, MAX_SERVICES), (int)sizeof page);
    cr_assert_eq(format(names, MAX_SERVICES + 1), -EINVAL);
    text[0][MAX_NAME] = 'x';
    cr_assert_eq(format(names, 1), -EINVAL);
}

Test(prometheus, bad_arguments_leave_the_buffer_alone) {
    page[0] = '?';
    cr_assert_eq(tick_format_prometheus(NULL, 1, stats, NULL, 1), -EINVAL);
    cr_assert_eq(tick_format_prometheus(page, sizeof page, NULL, NULL, 1), -EINVAL);
    cr_assert_eq(format((const char *const[]){"a"}, 0), -EINVAL);
    cr_assert_eq(format(NULL, 2), -EINVAL);
    cr_assert_eq(format((const char *const[]){"a", NULL}, 2), -EINVAL);
    cr_assert_eq(format((const char *const[]){"a", "b", "a"}, 3), -EINVAL);
    cr_assert_str_eq(page, "?");
}
