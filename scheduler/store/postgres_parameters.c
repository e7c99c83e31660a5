/* Encodes parameters in PostgreSQL's binary format, in which no text needs quoting. */
#include "scheduler/store/postgres_parameters.h"

#include <endian.h>

#include "scheduler/buffer.h"
#include "scheduler/store/driver.h"

enum { BIGINT_TYPE = 20, TEXT_TYPE = 25, TEXT_ARRAY_TYPE = 1009, BIGINT_ARRAY_TYPE = 1016 };

static void put_32(struct buffer *buffer, size_t number) {
    const uint32_t bytes = htobe32((uint32_t)number);
    buffer_append(buffer, &bytes, sizeof bytes);
}

static void put_64(struct buffer *buffer, int64_t number) {
    const uint64_t bytes = htobe64((uint64_t)number);
    buffer_append(buffer, &bytes, sizeof bytes);
}

/* A server in another encoding would refuse the whole statement for one character that it lacks. */
static void put_text(struct buffer *buffer, struct column text, bool only_ascii) {
    put_32(buffer, text.size);
    buffer_append(buffer, text.text, text.size);
    for (size_t i = buffer->size - text.size; only_ascii && i < buffer->size; i++)
        if ((signed char)buffer->bytes[i] < 0)
            buffer->bytes[i] = '?';
}

/* Returns the array's type. */
static Oid put_array(struct buffer *buffer, const struct query *query, int parameter,
                     bool is_utf8) {
    const bool is_text = parameter == ID_PARAMETER || parameter == ERROR_PARAMETER;
    put_32(buffer, 1); /* The number of dimensions. */
    put_32(buffer, 0); /* Whether an element is null. */
    put_32(buffer, is_text ? TEXT_TYPE : BIGINT_TYPE);
    put_32(buffer, query->item_count);
    put_32(buffer, 1); /* The first index. */
    for (size_t i = 0; i < query->item_count; i++) {
        if (parameter == ID_PARAMETER) {
            put_text(buffer, query->items[i].id, false);
        } else if (parameter == ERROR_PARAMETER) {
            put_text(buffer, query->items[i].error, !is_utf8);
        } else {
            put_32(buffer, sizeof(int64_t));
            put_64(buffer, item_number(query, i, parameter));
        }
    }
    return is_text ? TEXT_ARRAY_TYPE : BIGINT_ARRAY_TYPE;
}

bool postgres_send(PGconn *connection, const char *sql, const int64_t *numbers,
                   const struct query *query) {
    if (!strchr(sql, '$')) /* Binding would take a snapshot before a BEGIN could set the level. */
        return PQsendQuery(connection, sql);
    const char *encoding = PQparameterStatus(connection, "server_encoding");
    const bool is_utf8 = encoding && strcmp(encoding, "UTF8") == 0;
    struct buffer buffers[PARAMETERS] = {0};
    Oid types[PARAMETERS];
    const char *values[PARAMETERS];
    int sizes[PARAMETERS], is_binary[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++) {
        struct column value = query->blob;
        if (i == TEXT_PARAMETER) {
            types[i] = TEXT_TYPE;
            value = (struct column){query->text, query->text ? strlen(query->text) : 0};
        } else if (i == BLOB_PARAMETER) {
            types[i] = BYTEA_TYPE;
        } else {
            types[i] = BIGINT_TYPE;
            if (i < NUMBER_PARAMETERS)
                put_64(&buffers[i], numbers[i]);
            else
                types[i] = put_array(&buffers[i], query, i, is_utf8);
            value = (struct column){buffers[i].bytes, buffers[i].size};
        }
        values[i] = value.text;
        sizes[i] = (int)value.size;
        is_binary[i] = true;
    }
    const bool is_sent =
        PQsendQueryParams(connection, sql, PARAMETERS, types, values, sizes, is_binary, 0);
    for (int i = 0; i < PARAMETERS; i++)
        buffer_free(&buffers[i]);
    return is_sent;
}
