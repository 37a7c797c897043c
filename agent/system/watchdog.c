#include "agent/system/watchdog.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/clock.h"

static struct {
    int fd;
    struct sockaddr_un address;
    socklen_t length;
    int64_t period_ns, fed_ns;
} dog;

static void say(const char *message)
{
    sendto(dog.fd, message, strlen(message), MSG_DONTWAIT | MSG_NOSIGNAL,
           (const struct sockaddr *)&dog.address, dog.length);
}

void watchdog_open(void)
{
    const char *path = getenv("NOTIFY_SOCKET"), *microseconds = getenv("WATCHDOG_USEC");
    if (!path || strlen(path) >= sizeof dog.address.sun_path)
        return;
    dog.fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    dog.address.sun_family = AF_UNIX;
    dog.length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
    memcpy(dog.address.sun_path, path, strlen(path));
    if (path[0] == '@') /* abstract */
        dog.address.sun_path[0] = '\0';
    const int64_t limit = microseconds ? strtoll(microseconds, NULL, 10) : 0;
    dog.period_ns = limit > 0 && limit < INT64_MAX / 1000 ? limit * 1000 / 4 : 0;
}

void watchdog_say_ready(void)
{
    if (dog.length)
        say("READY=1");
}

int64_t watchdog_feed(void)
{
    if (!dog.period_ns)
        return INT64_MAX;
    const int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns - dog.fed_ns >= dog.period_ns) {
        dog.fed_ns = now_ns;
        say("WATCHDOG=1");
    }
    return dog.period_ns;
}
