#include "trainer/auth/access.h"

#include <string.h>

#include "common/clock.h"
#include "common/hash.h"

bool access_load(struct access *access, struct error *err)
{
    bool ok = true;
    access->loaded_ms = clock_steady_ms();
    for (enum token_kind kind = 0; kind < TOKEN_KINDS; kind++)
        ok &= secrets_load(&access->secrets[kind], access->dir, kind, err);
    return ok;
}

const char *access_check(struct access *access, struct MHD_Connection *connection,
                         enum token_kind kind, const char **node)
{
    static const char scheme[] = "Bearer ";
    struct error err;
    if (clock_steady_ms() - access->loaded_ms >= SECOND_MS && !access_load(access, &err))
        log_complain(&access->complaint, &err);
    const char *header =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!header || strncasecmp(header, scheme, sizeof scheme - 1) != 0)
        return NULL;
    return secrets_match(&access->secrets[kind], header + sizeof scheme - 1, node);
}

bool rates_allow(struct rates *rates, const char *node, int64_t cost)
{
    const int64_t now_ms = clock_steady_ms(), each_ms = SECOND_MS / RATE_A_SECOND;
    const uint64_t hash = hash_fnv1a(node, strlen(node)) + (uint64_t)cost;
    int64_t *empty_ms = &rates->empty_ms[(hash * 0x9E3779B97F4A7C15U) >> 48];
    const int64_t then_ms = (*empty_ms > now_ms ? *empty_ms : now_ms) + cost * each_ms;
    const bool allowed = then_ms - now_ms <= RATE_BURST * each_ms;
    if (allowed)
        *empty_ms = then_ms;
    return allowed;
}
