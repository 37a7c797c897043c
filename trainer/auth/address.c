#include "trainer/auth/address.h"

#include <netdb.h>
#include <string.h>

bool node_has_address(const char *node, const char *address)
{
    struct addrinfo *found;
    bool own = false;
    if (getaddrinfo(node, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return false;
    address += strncmp(address, "::ffff:", 7) == 0 ? 7 : 0;
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        char text[NI_MAXHOST];
        own |= getnameinfo(each->ai_addr, each->ai_addrlen, text, sizeof text, NULL, 0,
                           NI_NUMERICHOST) == 0 &&
               strcmp(text, address) == 0;
    }
    freeaddrinfo(found);
    return own;
}
