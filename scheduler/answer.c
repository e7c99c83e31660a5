/* The meaning of an answer. SQLite, which the program links anyway, parses the JSON. */
#include "scheduler/answer.h"

#include <sqlite3.h>
#include <stdio.h>

#include "scheduler/json.h"
#include "scheduler/support.h"
#include "scheduler/units.h"

enum {
    FIRST_DELAY_MS = MS_PER_S,
    MAX_DELAY_MS = 48 * 60 * MS_PER_S, /* With the most jitter, an hour. */
    MAX_DOUBLINGS = 12,
    JITTER_DIVISOR = 4,
};

enum { KEY, TYPE, VALUE };

/* A key whose value is null counts as absent, since that is how many languages write "none". */
static sqlite3_stmt *members_of(const char *line, size_t size) {
    static sqlite3_stmt *members;
    sqlite3 *db;
    if (!members && (sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                                     NULL) != SQLITE_OK ||
                     sqlite3_prepare_v2(db,
                                        "SELECT key, type, value FROM json_each(?)"
                                        " WHERE key IN ('receipt', 'again_ms', 'error')"
                                        " AND type <> 'null'",
                                        -1, &members, NULL) != SQLITE_OK))
        errx(EXIT_FAILURE, "cannot parse JSON: %s", sqlite3_errmsg(db));
    sqlite3_bind_text64(members, 1, line, size, SQLITE_STATIC, SQLITE_UTF8);
    return members;
}

static const char *text_of(sqlite3_stmt *member, int column) {
    return must_have((void *)sqlite3_column_text(member, column));
}

/* Bytes that are not UTF-8, such as half a character at the cut, become question marks. */
static void set_error(struct answer *answer, const char *text) {
    answer->kind = ANSWER_ERROR;
    snprintf(answer->error, sizeof answer->error, "%s", text);
    const size_t size = strlen(answer->error);
    for (size_t i = 0; (i += json_plain_prefix(answer->error + i, size - i)) < size; i++)
        if ((signed char)answer->error[i] < 0)
            answer->error[i] = '?';
}

/* Returns what is wrong with it, or null. A fraction is rounded up, so that it is never early. */
static const char *read_again_ms(sqlite3_stmt *member, int64_t *again_ms) {
    const bool is_real = strcmp(text_of(member, TYPE), "real") == 0;
    if (!is_real && strcmp(text_of(member, TYPE), "integer") != 0)
        return "again_ms is not a number" UNIT_ADVICE;
    *again_ms = sqlite3_column_int64(member, VALUE);
    if (is_real && *again_ms < INT64_MAX)
        *again_ms += sqlite3_column_double(member, VALUE) > (double)*again_ms;
    return units_check(*again_ms);
}

bool answer_parse(const char *line, size_t size, struct answer *answer) {
    if (memchr(line, '\0', size)) /* SQLite would read no further. */
        return false;
    answer->kind = ANSWER_DONE;
    bool has_receipt = false;
    sqlite3_stmt *member = members_of(line, size);
    while (sqlite3_step(member) == SQLITE_ROW) {
        if (strcmp(text_of(member, KEY), "receipt") == 0) {
            has_receipt = strcmp(text_of(member, TYPE), "text") == 0;
            if (!memccpy(answer->receipt, text_of(member, VALUE), '\0', sizeof answer->receipt))
                *answer->receipt = '\0';
        } else if (strcmp(text_of(member, KEY), "error") == 0) {
            const char *type = text_of(member, TYPE);
            const bool is_boolean = strcmp(type, "true") == 0 || strcmp(type, "false") == 0;
            set_error(answer, is_boolean ? type : text_of(member, VALUE));
        } else if (answer->kind != ANSWER_ERROR) {
            answer->kind = ANSWER_AGAIN;
            const char *problem = read_again_ms(member, &answer->again_ms);
            if (problem)
                set_error(answer, problem);
        }
    }
    return sqlite3_reset(member) == SQLITE_OK && has_receipt;
}

struct retry *answer_retry(const struct answer *answer, const struct task *task) {
    if (answer->kind == ANSWER_DONE)
        return NULL;
    const size_t error_size = answer->kind == ANSWER_ERROR ? strlen(answer->error) : 0;
    struct retry *retry = must_have(malloc(sizeof *retry + error_size));
    *retry = (struct retry){.answered_ms = steady_ms(), .error_size = error_size};
    if (answer->kind == ANSWER_AGAIN) {
        retry->due_ms = answer->again_ms;
        return retry;
    }
    const int64_t delay_ms =
        smaller((int64_t)FIRST_DELAY_MS << smaller(task->attempts, MAX_DOUBLINGS), MAX_DELAY_MS);
    retry->due_ms = wall_clock_ms() + delay_ms + random_number() % (delay_ms / JITTER_DIVISOR);
    retry->attempts = (int64_t)task->attempts + 1;
    memcpy(retry->error, answer->error, error_size);
    return retry;
}
