/* Prints the metrics of several services with awkward names and huge figures, for a real parser. */
#include <stdio.h>
#include <string.h>
#include <tickpool.h>

int main(void) {
    static const char *const names[] = {
        "plain", "", "\"} 1\nforged{a=\"", "ends in \\", "\\n", "\r\t\x01#,{}%s%n", "é€\U0001F600",
    };
    enum { COUNT = sizeof names / sizeof *names };
    static tick_stats stats[COUNT];
    memset(&stats[0], 1, sizeof stats[0]);
    stats[0].fired = stats[0].lateness_sum_us = UINT64_MAX;

    static char text[1 << 16];
    const int length = tick_format_prometheus(text, sizeof text, stats, names, COUNT);
    return length < 0 || (size_t)length >= sizeof text || fputs(text, stdout) < 0;
}
