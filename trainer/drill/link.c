#include "trainer/drill/link.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "trainer/drill/children.h"
#include "trainer/util/subprocess.h"

/* From the range that RFC 2544 sets aside for tests. */
#define NEAR_ADDRESS "198.19.255.253"
#define FAR_ADDRESS "198.19.255.254"
#define INTERFACE "picket-drill"

enum { TALK_BYTES = 65536, TALK_PAUSE_US = 10000, CONNECT_SECONDS = 5 };

static char payload[256 << 10];

static bool command(const char *program, const char *flag, const char *script, struct error *err)
{
    struct path path;
    const char *const argv[] = {program_find(program, &path) ? path.text : program, flag, "-",
                                NULL};
    return subprocess_run(argv, script, NULL, err) == CALL_DONE;
}

/* What follows would act on the wrong network, so a failure is the end. */
static void enter(int namespace)
{
    if (setns(namespace, CLONE_NEWNET) != 0) {
        perror("picket: cannot change the network namespace");
        exit(EXIT_FAILURE);
    }
}

static int hold_namespace(void)
{
    return open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
}

/* Returns the listening socket. */
static int furnish(struct link *link, struct sockaddr_in *address, struct error *err)
{
    char script[400];
    snprintf(script, sizeof script,
             "link add far type veth peer name " INTERFACE " netns /proc/%d/fd/%d\n"
             "address add " FAR_ADDRESS " peer " NEAR_ADDRESS " dev far\nlink set far up\n",
             (int)getpid(), link->home);
    if (!command("ip", "-batch", script, err))
        return -1;
    const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    *address = (struct sockaddr_in){AF_INET, 0, {inet_addr(FAR_ADDRESS)}};
    if (bind(listener, address, sizeof *address) == 0 && listen(listener, LINK_CONNECTIONS) == 0 &&
        getsockname(listener, address, &(socklen_t){sizeof *address}) == 0)
        return listener;
    error_set(err, "leave the network drills out", "cannot listen: %s", strerror(errno));
    close(listener);
    return -1;
}

/* Bound to the pair, so that no route can take it elsewhere. A close resets it, or it would keep
 * the namespace alive while it waits for packets that are dropped. */
static bool connect_one(struct link *link, int listener, const struct sockaddr_in *address)
{
    const struct linger abrupt = {.l_onoff = 1};
    const struct timeval patience = {CONNECT_SECONDS};
    const int near = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(near, SOL_SOCKET, SO_LINGER, &abrupt, sizeof abrupt);
    setsockopt(near, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const bool ok =
        setsockopt(near, SOL_SOCKET, SO_BINDTODEVICE, INTERFACE, sizeof INTERFACE) == 0 &&
        connect(near, address, sizeof *address) == 0;
    const int far = ok ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : -1;
    if (far >= 0)
        setsockopt(far, SOL_SOCKET, SO_LINGER, &abrupt, sizeof abrupt);
    link->near[link->count] = near;
    link->far[link->count++] = far;
    return far >= 0;
}

bool link_open(struct link *link, struct error *err)
{
    struct sockaddr_in address;
    link->home = hold_namespace();
    if (link->home < 0 || unshare(CLONE_NEWNET) != 0)
        return FAIL(err, "run the network drills as root", "cannot make a network namespace: %s",
                    strerror(errno));
    link->away = hold_namespace();
    const int listener = furnish(link, &address, err);
    enter(link->home);
    bool ok = listener >= 0 && command("ip", "-batch",
                                       "address add " NEAR_ADDRESS " peer " FAR_ADDRESS
                                       " dev " INTERFACE "\nlink set " INTERFACE " up\n",
                                       err);
    while (ok && link->count < LINK_CONNECTIONS)
        ok = connect_one(link, listener, &address) ||
             FAIL(err, "let the firewall pass TCP on the interface " INTERFACE,
                  "cannot reach the drill's namespace at " FAR_ADDRESS ": %s", strerror(errno));
    close(listener);
    return ok;
}

/* The kernel would take its time over the pair, and the next drill needs the name. */
void link_close(struct link *link)
{
    struct error ignored;
    for (size_t i = 0; i < link->count; i++) {
        close(link->near[i]);
        close(link->far[i]);
    }
    if (link->away >= 0) {
        enter(link->away);
        command("ip", "-batch", "link delete far\n", &ignored);
        enter(link->home);
    }
    close(link->away);
    close(link->home);
    *link = LINK_CLOSED;
}

bool link_drop(const struct link *link, unsigned percent, struct error *err)
{
    char script[200];
    snprintf(script, sizeof script,
             "table inet drill { chain input { type filter hook input priority 0; "
             "numgen random mod 100 <= %u drop; }; }\n",
             percent - 1);
    enter(link->away);
    const bool ok = command("nft", "-f", script, err);
    enter(link->home);
    return ok;
}

static void pass(const struct link *link, size_t connection, size_t bytes)
{
    send(link->near[connection], payload, bytes, MSG_DONTWAIT | MSG_NOSIGNAL);
    while (recv(link->far[connection], payload, sizeof payload, MSG_DONTWAIT) > 0) {
    }
}

void link_talk(const struct link *link)
{
    for (;; usleep(TALK_PAUSE_US))
        for (size_t i = 0; i < LINK_CONNECTIONS - 1; i++)
            pass(link, i, TALK_BYTES);
}

void link_flood(const struct link *link)
{
    for (;;)
        pass(link, LINK_CONNECTIONS - 1, sizeof payload);
}
