#include "trainer/http/listen.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int open_listener(const struct addrinfo *address)
{
    const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    const int error = errno;
    close(fd);
    errno = error;
    return -1;
}

int listen_on(struct endpoint *endpoint, struct error *err)
{
    char port[NI_MAXSERV];
    snprintf(port, sizeof port, "%u", endpoint->port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM,
                                   .ai_flags = AI_PASSIVE | AI_NUMERICSERV};
    struct addrinfo *addresses;
    const int error = getaddrinfo(endpoint->host, port, &hints, &addresses);
    if (error) {
        error_set(err, "give --listen an address of this machine", "cannot look up %s: %s",
                  endpoint->host, gai_strerror(error));
        return -1;
    }
    int fd = -1;
    for (const struct addrinfo *next = addresses; next && fd < 0; next = next->ai_next)
        fd = open_listener(next);
    if (fd < 0)
        error_set(err,
                  errno == EADDRINUSE
                      ? "stop what listens there, or choose another port"
                      : "give --listen an address of this machine, and a port it may use",
                  "cannot listen on %s, port %s: %s", endpoint->host, port, strerror(errno));
    freeaddrinfo(addresses);

    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    if (fd >= 0 && getsockname(fd, (struct sockaddr *)&bound, &size) == 0 &&
        getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV) ==
            0)
        endpoint->port = (uint16_t)strtoul(port, NULL, 10);
    return fd;
}
