/* Reports on a store, by the database's clock. */
#include "scheduler/status.h"

#include <inttypes.h>

#include "scheduler/json.h"
#include "scheduler/store/schema.h"
#include "scheduler/support.h"

struct report {
    FILE *text;
    bool as_json;
    int64_t now_ms;
    int instances;
};

static bool on_counts(void *context, const struct column *columns) {
    enum { WAITING, OVERDUE, FAILED, EARLIEST, NOW };
    struct report *report = context;
    report->now_ms = column_number(columns[NOW]);
    const int64_t overdue = column_number(columns[OVERDUE]);
    const uint64_t age_ms = (uint64_t)report->now_ms - (uint64_t)column_number(columns[EARLIEST]);
    if (report->as_json) {
        fprintf(report->text, "{\"waiting\":%s,\"overdue\":%s,\"failed\":%s,\"oldest_overdue_ms\":",
                columns[WAITING].text, columns[OVERDUE].text, columns[FAILED].text);
        if (overdue)
            fprintf(report->text, "%" PRIu64, age_ms);
        fprintf(report->text, "%s,\"instances\":[", overdue ? "" : "null");
        return true;
    }
    fprintf(report->text, "waiting   %s\noverdue   %s", columns[WAITING].text,
            columns[OVERDUE].text);
    if (overdue)
        fprintf(report->text, ", the oldest by %.1f s", (double)age_ms / MS_PER_S);
    fprintf(report->text, "\nfailed    %s\n", columns[FAILED].text);
    return true;
}

static bool on_instance(void *context, const struct column *columns) {
    enum { TOKEN, HELD, EXPIRED, HOST, PID, RENEWED_MS };
    struct report *report = context;
    const int slots = __builtin_popcountll((uint64_t)column_number(columns[HELD]));
    const bool is_expired = column_number(columns[EXPIRED]);
    const int64_t pid = column_number(columns[PID]), seen_ms = column_number(columns[RENEWED_MS]);
    if (report->as_json)
        fputs(report->instances ? ",{\"host\":\"" : "{\"host\":\"", report->text);
    else
        fputs("instance  ", report->text);
    json_print(report->text, columns[HOST].text, columns[HOST].size);
    if (report->as_json)
        fprintf(report->text,
                "\",\"pid\":%" PRId64 ",\"slots\":%d,\"last_seen_ms\":%" PRId64 ",\"expired\":%s}",
                pid, slots, seen_ms, is_expired ? "true" : "false");
    else
        fprintf(report->text, ", process %" PRId64 ": %d of %d slots, last seen %.1f s ago%s\n",
                pid, slots, SLOTS, (double)larger(0, report->now_ms - seen_ms) / MS_PER_S,
                is_expired ? ", expired" : "");
    report->instances++;
    return true;
}

static enum outcome write_report(struct store *store, struct report *report) {
    TRY(schema_check(store));
    TRY(store_run(store,
                  (struct query){.statement = SQL_COUNTS, .on_row = on_counts, .context = report}));
    TRY(store_run(
        store,
        (struct query){.statement = SQL_INSTANCES, .on_row = on_instance, .context = report}));
    fputs(report->as_json ? "]}\n" : report->instances ? "" : "no instance runs\n", report->text);
    return STORE_OK;
}

/* The report is printed whole or not at all. */
int status_print(struct store *store, bool as_json) {
    char *text;
    size_t size;
    struct report report = {.text = must_have(open_memstream(&text, &size)), .as_json = as_json};
    const enum outcome outcome = write_report(store, &report);
    fclose(report.text);
    if (outcome == STORE_RETRY)
        warnx("gave up");
    if (outcome == STORE_OK && (fputs(text, stdout) == EOF || fflush(stdout) == EOF))
        err(EXIT_FAILURE, "cannot write to standard output");
    free(text);
    return outcome == STORE_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
