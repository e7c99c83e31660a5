/* Creates, migrates and repairs the schema. */
#include "scheduler/store/schema.h"

#include <inttypes.h>
#include <stdio.h>

#include "scheduler/store/driver.h"
#include "scheduler/support.h"

enum { SCHEMA_VERSION = 3 };

struct state {
    int64_t version; /* 0 if there is no schema. */
    int64_t is_followed;
};

static enum outcome get(struct store *store, enum statement statement, int64_t *result) {
    return store_get(store, (struct query){.statement = statement}, result);
}

static enum outcome read_state(struct store *store, bool may_create, struct state *state) {
    *state = (struct state){0};
    int64_t has_schema;
    TRY(get(store, SQL_HAS_SCHEMA, &has_schema));
    if (has_schema)
        TRY(get(store, SQL_VERSION, &state->version));
    if (state->version < 1 && !may_create)
        return store_report(store, STORE_FAILED, "no scheduler schema: create it with init");
    if (state->version <= SCHEMA_VERSION)
        return state->version == SCHEMA_VERSION ? get(store, SQL_IS_FOLLOWED, &state->is_followed)
                                                : STORE_OK;
    char message[MAX_MESSAGE];
    snprintf(message, sizeof message,
             "schema version %" PRId64 " is newer than this program's, %d: upgrade the program",
             state->version, SCHEMA_VERSION);
    return store_report(store, STORE_FAILED, message);
}

static enum outcome need_task_table(struct store *store, bool may_create) {
    int64_t exists, fits, has_bad_row;
    TRY(get(store, SQL_HAS_TASK_TABLE, &exists));
    if (!exists) /* The user's migration may be between its DROP and its CREATE. */
        return may_create ? store_do(store, SQL_CREATE_TASK_TABLE)
                          : store_report(store, STORE_RETRY,
                                         "the table task was dropped or renamed: create it again,"
                                         " or run init");
    TRY(get(store, SQL_TASK_TABLE_FITS, &fits));
    if (!fits)
        return store_report(store, STORE_FAILED,
                            "the table task was rebuilt in another form: it needs a unique text"
                            " id, an integer due_ms and a payload, and cannot be a view,"
                            " partitioned or WITHOUT ROWID");
    TRY(get(store, SQL_HAS_BAD_ROW, &has_bad_row));
    return has_bad_row ? store_report(store, STORE_FAILED,
                                      "a row of task lacks a text id or an integer due_ms, or is"
                                      " larger than 100 MB: correct or delete it")
                       : STORE_OK;
}

/* Reads the state afresh, because another process may have done the work while this one waited. */
static enum outcome set_up(struct store *store, bool may_create, struct state *found) {
    TRY(read_state(store, may_create, found));
    if (found->is_followed)
        return STORE_OK;
    if (found->version < 1) {
        TRY(store_do(store, SQL_CREATE_TASK_TABLE));
        TRY(store_do(store, SQL_CREATE_BASE));
    }
    TRY(need_task_table(store, may_create));
    if (found->version == 1)
        TRY(store_do(store, SQL_DROP_VERSION_1));
    if (found->version == 2)
        TRY(store_do(store, SQL_DROP_VERSION_2));
    if (found->version < SCHEMA_VERSION)
        TRY(store_do(store, SQL_CREATE_VERSION_3));
    return store_do(store, SQL_ATTACH);
}

enum outcome schema_prepare(struct store *store, bool may_create) {
    struct state found;
    TRY(read_state(store, may_create, &found));
    if (found.is_followed && !may_create)
        return STORE_OK;

    TRY(store_do(store, SQL_BEGIN_SETUP));
    TRY(set_up(store, may_create, &found));
    TRY(store_do(store, SQL_END_SETUP));
    if (found.version > 0 && found.version < SCHEMA_VERSION)
        warnx("%s: migrated the schema from version %" PRId64 " to %d", store->label, found.version,
              SCHEMA_VERSION);
    else if (found.version == SCHEMA_VERSION && !found.is_followed)
        warnx("%s: the table task was rebuilt or lost its triggers; they are back, and its rows"
              " will fire",
              store->label);
    return STORE_OK;
}

enum outcome schema_check(struct store *store) {
    struct state found;
    TRY(read_state(store, false, &found));
    return found.version == SCHEMA_VERSION
               ? STORE_OK
               : store_report(store, STORE_FAILED, "the schema is older: migrate it with init");
}
