/* Joins, renews and leaves, and deals out the slots. */
#include "scheduler/lease.h"

#include "scheduler/support.h"

struct census {
    int64_t token;
    int instances, rank; /* The rank is ours among them, or -1. */
    bool has_expired_peer;
    struct survey survey;
};

static bool on_joined(void *context, const struct column *columns) {
    enum { TOKEN, SNAPSHOT };
    struct lease *lease = context;
    lease->token = column_number(columns[TOKEN]);
    free(lease->snapshot);
    lease->snapshot = must_have(strdup(columns[SNAPSHOT].text));
    return true;
}

static tick_ns next_end(const struct lease *lease) {
    return tick_deadline(lease->service, TICK_MS(lease->length_ms));
}

enum outcome lease_join(struct lease *lease) {
    lease->end = next_end(lease);
    const enum outcome outcome = store_run(lease->store, (struct query){.statement = SQL_JOIN,
                                                                        .number = lease->length_ms,
                                                                        .on_row = on_joined,
                                                                        .context = lease});
    if (outcome != STORE_OK)
        lease->token = 0; /* Its row arrives before its commit. */
    return outcome;
}

enum outcome lease_renew(struct lease *lease) {
    const tick_ns end = next_end(lease);
    int64_t stands;
    TRY(store_get(lease->store, (struct query){.statement = SQL_RENEW, .token = lease->token},
                  &stands));
    lease->end = stands ? end : 0;
    return STORE_OK;
}

enum outcome lease_leave(struct lease *lease) {
    lease->end = 0;
    TRY(store_run(lease->store, (struct query){.statement = SQL_LEAVE, .token = lease->token}));
    lease->token = 0;
    return STORE_OK;
}

static bool count_instance(void *context, const struct column *columns) {
    enum { TOKEN, EXPIRED };
    struct census *census = context;
    if (column_number(columns[TOKEN]) == census->token)
        census->rank = census->instances++;
    else if (column_number(columns[EXPIRED]))
        census->has_expired_peer = true;
    else
        census->instances++;
    return true;
}

/* Slots are dealt out by rank, so all instances agree on the shares without talking. */
static bool count_slot(void *context, const struct column *columns) {
    enum { SLOT, HOLDER };
    struct census *census = context;
    const int64_t slot = column_number(columns[SLOT]);
    const bool is_held = column_number(columns[HOLDER]) == census->token;
    if (is_held)
        census->survey.held |= SLOT_BIT(slot);
    if ((is_held || !columns[HOLDER].text) && slot % census->instances == census->rank)
        census->survey.wanted |= SLOT_BIT(slot);
    return true;
}

enum outcome lease_survey(struct lease *lease, struct survey *survey) {
    struct store *store = lease->store;
    struct census census = {.token = lease->token, .rank = -1};
    TRY(store_run(
        store,
        (struct query){.statement = SQL_INSTANCES, .on_row = count_instance, .context = &census}));
    if (census.rank >= 0) {
        if (census.has_expired_peer)
            TRY(store_run(store, (struct query){.statement = SQL_EVICT, .token = lease->token}));
        TRY(store_run(
            store,
            (struct query){.statement = SQL_SLOTS, .on_row = count_slot, .context = &census}));
    }
    lease->instances = census.instances;
    *survey = census.survey;
    return STORE_OK;
}

enum outcome lease_take(struct lease *lease, uint64_t slots) {
    return store_run(lease->store,
                     (struct query){.statement = SQL_LEASE, .token = lease->token, .slots = slots});
}
