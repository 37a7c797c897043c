#include "trainer/console/console.h"

#include <netinet/in.h>
#include <stdlib.h>

#include "trainer/console/exposition.h"
#include "trainer/console/gate.h"
#include "trainer/console/pages.h"
#include "trainer/http/deadlines.h"
#include "trainer/http/listen.h"
#include "trainer/util/alloc.h"

enum { MOST_CONNECTIONS = 256, MOST_BODY_BYTES = 16384 };

#define API "/api/v1/"

struct upload {
    size_t size;
    char bytes[MOST_BODY_BYTES];
};

/* The pages hold nothing of the fleet, so they need no token. */
static const struct page *find_page(const char *url)
{
    const struct page *page = console_pages;
    while (page->name &&
           strcmp(page->name, strcmp(url, "/") == 0 ? "index.html" : url + (*url == '/')) != 0)
        page++;
    return page->name ? page : NULL;
}

static enum MHD_Result send_page(struct MHD_Connection *connection, const struct page *page)
{
    const char *type = strstr(page->name, ".js")    ? "text/javascript; charset=utf-8"
                       : strstr(page->name, ".css") ? "text/css; charset=utf-8"
                       : strstr(page->name, ".svg") ? "image/svg+xml"
                                                    : "text/html; charset=utf-8";
    return gate_send(
        connection, MHD_HTTP_OK, type,
        MHD_create_response_from_buffer(page->size, (void *)page->bytes, MHD_RESPMEM_PERSISTENT));
}

/* Takes the answer, which is null after a refusal. */
static enum MHD_Result send_answer(struct request *r, json_t *answer, const char *type)
{
    if (!request_stands(r)) {
        answer_log_refusal(r->connection, &r->err);
        answer = json_pack("{s:o, s:s}", "error", json_text(r->err.cause), "remedy", r->err.remedy);
    }
    if (!request_stands(r) || !r->text.bytes) {
        free(r->text.bytes);
        char *text = must_exist(json_dumps(answer, JSON_LINE));
        r->text = (struct blob){(uint8_t *)text, strlen(text)};
        type = "application/json";
    }
    json_decref(answer);
    return gate_send(
        r->connection, r->status, type,
        MHD_create_response_from_buffer(r->text.size, r->text.bytes, MHD_RESPMEM_MUST_FREE));
}

static enum MHD_Result serve(struct request *r, const char *url, const char *method,
                             const struct upload *upload)
{
    if (strcmp(url, "/metrics") == 0) {
        if (strcmp(method, "GET") != 0)
            request_refuse(r, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET",
                           "the route does not take this method");
        else if (!exposition_write(r->store, &r->text, &r->err))
            r->status = MHD_HTTP_SERVICE_UNAVAILABLE;
        return send_answer(r, NULL, "text/plain; version=0.0.4");
    }
    if (upload->size > MOST_BODY_BYTES)
        request_refuse(r, MHD_HTTP_CONTENT_TOO_LARGE, "send less", "the body is over %d bytes",
                       MOST_BODY_BYTES);
    else
        r->body = json_loadb(upload->bytes, upload->size, 0, NULL);
    if (upload->size && !json_is_object(r->body))
        request_refuse(r, MHD_HTTP_BAD_REQUEST, "see docs/api.md", "the body is not a JSON object");
    json_t *answer =
        request_stands(r)
            ? routes_answer(r, method, strncmp(url, API, strlen(API)) == 0 ? url + strlen(API) : "")
            : NULL;
    json_decref(r->body);
    return send_answer(r, answer, "text/csv; charset=utf-8");
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *piece,
                              size_t *piece_size, void **state)
{
    (void)version;
    struct console *console = context;
    struct upload *upload = *state;
    struct request r = {connection, &console->store, settings_now(console->settings),
                        .status = MHD_HTTP_OK};
    const struct page *page =
        strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0 ? find_page(url) : NULL;
    char who[WHO_CHARS];
    if (upload && *piece_size) {
        if (upload->size + *piece_size <= MOST_BODY_BYTES)
            memcpy(upload->bytes + upload->size, piece, *piece_size);
        upload->size += *piece_size;
        *piece_size = 0;
        return MHD_YES;
    }
    if (!page)
        gate_admit(&console->access, &r, method, who);
    if (!request_stands(&r))
        return send_answer(&r, NULL, NULL);
    if (!upload) {
        *state = must_alloc(1, sizeof *upload);
        return MHD_YES;
    }
    if (page)
        return send_page(connection, page);
    deadline_set(connection, console->settings->request_timeout_ms);
    console->store.who = who;
    const enum MHD_Result result = serve(&r, url, method, upload);
    console->store.who = NULL;
    return result;
}

static void forget(void *unused, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode code)
{
    (void)unused, (void)connection, (void)code;
    free(*state);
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
                   struct error *err)
{
    console->settings = settings;
    console->access.dir = settings->dir;
    const int fd =
        store_open(&console->store, settings->dir, err) && access_load(&console->access, err)
            ? listen_on(&settings->console, err)
            : -1;
    if (fd < 0)
        return FAIL_IN(err, "the console");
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
        &settings->request_timeout_ms, MHD_OPTION_NOTIFY_COMPLETED, forget, NULL, MHD_OPTION_ARRAY,
        tls, MHD_OPTION_END);
    return console->daemon ||
           FAIL(err, "raise the limit on threads or files", "cannot start the console");
}

void console_stop(struct console *console)
{
    if (console->daemon)
        MHD_stop_daemon(console->daemon);
    store_close(&console->store);
}
