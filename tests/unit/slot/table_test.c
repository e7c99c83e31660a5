/* Slots that are given back to the table, and wait on its stack until they are taken or trimmed. */
#include <string.h>

#include "tests/unit/parts.h"

enum { SLOTS = 3 * CHUNK_SLOTS };

static struct ledger ledger;
static struct table *table;
static uint32_t *taken;
static uint64_t seed;

static void take_all(void) {
    for (uint32_t count = 0; count < SLOTS;) {
        const uint32_t most = SLOTS - count < LOCAL_SLOT_BATCH ? SLOTS - count : LOCAL_SLOT_BATCH;
        const size_t returned = table->returned;
        const uint32_t more = table_take(table, &taken[count], most);
        CHECK(more > 0);
        CHECK_BETWEEN(returned - table->returned, returned > 0, STACKED_INDICES);
        count += more;
    }
}

/* Takes every slot of a table of SLOTS, and leaves them in `taken` in a random order. */
static void open_full(void) {
    seed = SEED();
    ledger = (struct ledger){0};
    struct pages *pages = pages_on(&ledger);
    table = memory_allocate(pages->memory, sizeof *table, alignof(struct table));
    memset(table, 0, sizeof *table);
    table_init(table, pages, seed);
    taken = NEW(uint32_t, SLOTS);
    take_all();
    for (uint32_t i = 1; i < SLOTS; i++) {
        const int64_t other = random_below(&seed, i + 1);
        const uint32_t index = taken[i];
        taken[i] = taken[other];
        taken[other] = index;
    }
}

static void give_all(void) {
    for (uint32_t given = 0, count = 0; given < SLOTS; given += count) {
        count = (uint32_t)time_min(random_below(&seed, LOCAL_SLOTS + 1), SLOTS - given);
        table_give(table, &taken[given], count, true);
        CHECK_EQ(table_used(table), SLOTS - given - count);
    }
}

static void check_each_was_taken_once(void) {
    bool *seen = NEW(bool, SLOTS);
    for (uint32_t i = 0; i < SLOTS; i++) {
        CHECK(taken[i] < SLOTS && !seen[taken[i]]);
        seen[taken[i]] = true;
    }
    CHECK_EQ(table_size(table), SLOTS);
}

static void close_table(void) {
    table_destroy(table);
    pages_destroy(table->pages);
    memory_free(table->memory, table, sizeof *table);
    CHECK_EQ(ledger.bytes, 0);
}

TEST(table, reuses_every_returned_slot_before_it_grows) {
    open_full();
    give_all();
    CHECK_EQ(table->returned, SLOTS);
    take_all();
    check_each_was_taken_once();
    CHECK_EQ(table->pages->free, table->pages->total);
    close_table();
}

TEST(table, loses_no_slot_when_the_stack_can_have_no_page) {
    open_full();
    pages_exhaust(table->pages, &ledger);
    give_all();
    CHECK_BETWEEN(table->returned, 1, STACKED_INDICES);
    take_all();
    check_each_was_taken_once();
    close_table();
}

TEST(table, a_trim_reaches_the_returned_slots_in_bounded_steps) {
    open_full();
    give_all();
    size_t work = 0;
    while (table_closable(table) > 0) {
        const size_t step = table_trim(table, PASS_BUDGET);
        CHECK_BETWEEN(step, 1, PASS_BUDGET + STACKED_INDICES);
        work += step;
    }
    CHECK_EQ(work, 2 * SLOTS);
    CHECK_EQ(table_next(table, 0), NO_INDEX);
    CHECK_EQ(table->pages->free, table->pages->total);
    close_table();
}

/* A few scattered survivors of a spike each hold a block, so their return must call for a trim. */
TEST(table, counts_a_whole_block_for_a_returned_slot_that_may_be_its_last) {
    open_full();
    for (uint32_t index = 0; index < SLOTS; index++) {
        table_give(table, &index, index % BLOCK_SLOTS != 0, false);
    }
    table_trim(table, SIZE_MAX);
    CHECK_EQ(table_closable(table), 0);
    for (uint32_t index = 0; index < SLOTS; index += BLOCK_SLOTS) {
        table_give(table, &index, 1, true);
        CHECK_EQ(table_closable(table), index + BLOCK_SLOTS);
    }
    close_table();
}

TEST(table, gives_out_the_lowest_of_the_returned_slots_first) {
    open_full();
    table_give(table, (const uint32_t[]){900, 7, SLOTS - 1, 300}, 4, true);
    CHECK_EQ(table_take(table, taken, 2), 2);
    CHECK_EQ(taken[1], 7);
    CHECK_EQ(taken[0], 300);
    close_table();
}
