/* Naming the sites, which the linker gathers in one section. */
#include "tests/schedule/machine/sites.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { NAME_SIZE = 128 };

extern struct site sites_begin[] __asm__("__start_sites");
extern struct site sites_end[] __asm__("__stop_sites");

static bool reached;

int site_order(const struct site *site, int written) {
    reached |= site->is_weakened;
    return site->is_weakened ? memory_order_relaxed : written;
}

bool sites_take_reached(void) {
    const bool was_reached = reached;
    reached = false;
    return was_reached;
}

/* The last name in the object's text, outside its subscripts. */
static const char *object_name(const struct site *site, int *length) {
    const char *name = site->object;
    int depth = 0;
    bool in_name = false;
    for (const char *at = site->object; *at != '\0'; at++) {
        depth += (*at == '[') - (*at == ']');
        const bool continues = in_name;
        in_name = depth == 0 && (isalnum(*at) || *at == '_');
        if (in_name) {
            name = continues ? name : at;
            *length = (int)(at - name) + 1;
        }
    }
    return name;
}

static bool are_namesakes(const struct site *a, const struct site *b) {
    if (strcmp(a->function, b->function) != 0 || strcmp(a->operation, b->operation) != 0) {
        return false;
    }
    int a_length = 0;
    int b_length = 0;
    const char *a_name = object_name(a, &a_length);
    const char *b_name = object_name(b, &b_length);
    return a_length == b_length && memcmp(a_name, b_name, (size_t)a_length) == 0;
}

static bool is_first_copy(const struct site *site) {
    const struct site *other = sites_begin;
    while (other->line != site->line || !are_namesakes(other, site)) {
        other++;
    }
    return other == site;
}

static void site_name(const struct site *site, char name[NAME_SIZE]) {
    int ordinal = 1;
    for (const struct site *other = sites_begin; other != sites_end; other++) {
        ordinal += other->line < site->line && are_namesakes(other, site) && is_first_copy(other);
    }
    char suffix[NAME_SIZE / 8] = "";
    if (ordinal > 1) {
        snprintf(suffix, sizeof suffix, ".%d", ordinal);
    }
    int length = 0;
    const char *object = object_name(site, &length);
    snprintf(name, NAME_SIZE, "%s.%s.%.*s%s", site->function, site->operation, length, object,
             suffix);
}

static bool is_counted(const struct site *site) {
    return strstr(site->file, "platform/") == NULL;
}

void sites_list(void) {
    for (const struct site *site = sites_begin; site != sites_end; site++) {
        if (is_counted(site) && is_first_copy(site)) {
            char name[NAME_SIZE];
            site_name(site, name);
            const bool has_dot = strncmp(site->file, "./", 2) == 0;
            printf("%s %s:%d\n", name, site->file + (has_dot ? 2 : 0), site->line);
        }
    }
}

bool sites_weaken(const char *name) {
    bool found = false;
    for (struct site *site = sites_begin; site != sites_end; site++) {
        char own[NAME_SIZE];
        site_name(site, own);
        site->is_weakened = strcmp(own, name) == 0;
        found |= site->is_weakened;
    }
    return found;
}
