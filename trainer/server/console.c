#include "trainer/server/console.h"

#include <netinet/in.h>
#include <string.h>

#include "trainer/server/deadlines.h"
#include "trainer/server/exposition.h"
#include "trainer/server/listen.h"

enum { MOST_CONNECTIONS = 64 };

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *piece,
                              size_t *piece_size, void **state)
{
    struct console *console = context;
    struct answer answer = {MHD_HTTP_OK};
    (void)version, (void)piece, (void)piece_size, (void)state;
    if (!access_check(&console->access, connection, TOKEN_OPERATOR, NULL) &&
        !access_check(&console->access, connection, TOKEN_VIEWER, NULL))
        answer = answer_refusal(MHD_HTTP_UNAUTHORIZED, "use operator.token or viewer.token",
                                "the token is wrong or missing");
    else if (strcmp(url, "/metrics") != 0)
        answer =
            answer_refusal(MHD_HTTP_NOT_FOUND, "see docs/operations.md", "there is no such route");
    else if (strcmp(method, "GET") != 0)
        answer = answer_refusal(MHD_HTTP_METHOD_NOT_ALLOWED, "use GET",
                                "the route does not take this method");
    else if (!exposition_write(&console->store, &answer.body, &answer.why))
        answer.status = MHD_HTTP_SERVICE_UNAVAILABLE;
    return answer_send(connection, answer, "text/plain; version=0.0.4");
}

static bool is_on_loopback(int fd)
{
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } address = {0};
    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    return address.any.sa_family == AF_INET
               ? ntohl(address.four.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
               : IN6_IS_ADDR_LOOPBACK(&address.six.sin6_addr);
}

bool console_start(struct console *console, const struct server *server, struct settings *settings,
                   struct fault *why)
{
    console->access.dir = settings->dir;
    const int fd =
        store_open(&console->store, settings->dir, why) && access_load(&console->access, why)
            ? listen_on(&settings->console, why)
            : -1;
    if (fd < 0)
        return FAIL_IN(why, "the console");
    console->secure = !is_on_loopback(fd);
    const struct MHD_OptionItem tls[] = {
        {console->secure ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, server->key.bytes},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate.bytes},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, SERVER_TLS_VERSIONS},
        {MHD_OPTION_END}};
    console->daemon = MHD_start_daemon(
        (console->secure ? MHD_USE_TLS : 0) | MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
        NULL, handle, console, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_NOTIFY_CONNECTION, deadlines_notice,
        &settings->request_timeout_ms, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
    return console->daemon ||
           FAIL(why, "raise the limit on threads or files", "cannot start the console");
}

void console_stop(struct console *console)
{
    if (console->daemon)
        MHD_stop_daemon(console->daemon);
    store_close(&console->store);
}
