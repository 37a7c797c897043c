#include "trainer/server/server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "proto/host/clock.h"
#include "proto/host/log.h"
#include "trainer/alloc.h"
#include "trainer/keys.h"
#include "trainer/server/listen.h"
#include "trainer/server/routes.h"

enum {
    IDLE_SECONDS = 150, /* over two summaries at the usual interval, so connections are kept */
    MAX_CONNECTIONS = 16384,
    SPARE_FILES = 64,
    REFUSALS_LOGGED_A_MINUTE = 60,
    MIN_TOKEN_CHARS = 16,
};

struct request {
    bool authorised;
    size_t size; /* of the body so far, which is kept only if it is authorised */
    uint8_t *body;
};

static bool is_authorised(const struct server *server, struct MHD_Connection *connection)
{
    static const char scheme[] = "Bearer ";
    const char *header =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!header || strncasecmp(header, scheme, sizeof scheme - 1) != 0)
        return false;
    const char *token = header + sizeof scheme - 1;
    return strlen(token) == strlen(server->token) &&
           gnutls_memcmp(token, server->token, strlen(token)) == 0;
}

static void log_refusal(struct server *server, struct MHD_Connection *connection,
                        const struct fault *why)
{
    const int64_t now_ms = clock_steady_ms();
    if (now_ms - server->refusals_since_ms > MINUTE_MS) {
        server->refusals_since_ms = now_ms;
        server->refusals = 0;
    }
    if (++server->refusals > REFUSALS_LOGGED_A_MINUTE)
        return;
    char client[NI_MAXHOST] = "an unknown address";
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
    if (info)
        getnameinfo(info->client_addr, sizeof(struct sockaddr_in6), client, sizeof client, NULL, 0,
                    NI_NUMERICHOST);
    log_line("warning: refused a request from %s: %s; %s%s", client, why->cause, why->remedy,
             server->refusals == REFUSALS_LOGGED_A_MINUTE ? " (more in this minute go unlogged)"
                                                          : "");
}

static enum MHD_Result send_answer(struct server *server, struct MHD_Connection *connection,
                                   struct answer answer)
{
    const bool ok = answer.status == MHD_HTTP_OK;
    if (!ok) {
        if (answer.status != WIRE_STATUS_UNKNOWN_SCHEMA)
            log_refusal(server, connection, &answer.why);
        enum { ROOM = 1024 };
        text_defang(answer.why.cause);
        struct text out = text_in(must_resize(answer.body.bytes, ROOM, 1), ROOM);
        text_add(&out, "%s\n%s\n", answer.why.cause, answer.why.remedy);
        answer.body = (struct blob){(uint8_t *)out.chars, out.length};
    }
    struct MHD_Response *response = must_exist(MHD_create_response_from_buffer(
        answer.body.size, answer.body.bytes, MHD_RESPMEM_MUST_FREE));
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            ok ? "application/octet-stream" : "text/plain");
    const enum MHD_Result result = MHD_queue_response(connection, answer.status, response);
    MHD_destroy_response(response);
    return result;
}

static struct answer refusal(unsigned status, const char *remedy, const char *cause)
{
    struct answer answer = {status};
    fault_set(&answer.why, remedy, "%s", cause);
    return answer;
}

static struct answer too_large(void)
{
    struct answer answer = {MHD_HTTP_CONTENT_TOO_LARGE};
    fault_set(&answer.why, "send less at a time", "the body is over the limit of %d bytes",
              WIRE_MAX_REPORT);
    return answer;
}

static struct answer dispatch(struct server *server, struct MHD_Connection *connection,
                              const char *url, const char *method, const struct request *request)
{
    if (!request->authorised)
        return refusal(MHD_HTTP_UNAUTHORIZED, "use the token in this trainer's agent.conf",
                       "the token is wrong or missing");
    if (request->size > WIRE_MAX_REPORT)
        return too_large();
    const bool is_report = strcmp(url, WIRE_ROUTE_REPORT) == 0;
    if (!is_report && strcmp(url, WIRE_ROUTE_MODEL) != 0)
        return refusal(MHD_HTTP_NOT_FOUND, "see docs/protocol.md", "there is no such route");
    if (strcmp(method, is_report ? "POST" : "GET") != 0)
        return refusal(MHD_HTTP_METHOD_NOT_ALLOWED, is_report ? "use POST" : "use GET",
                       "the route does not take this method");
    if (is_report)
        return route_report(&server->store, (struct slice){request->body, request->size},
                            server->training_share);
    return route_model(&server->store,
                       MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "node"));
}

/* Called once for the headers, then for each piece of the body, then once more. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *piece,
                              size_t *piece_size, void **state)
{
    (void)version;
    struct server *server = context;
    struct request *request = *state;
    if (!request) {
        *state = NEW(request, 1);
        request->authorised = is_authorised(server, connection);
        const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND,
                                                         MHD_HTTP_HEADER_CONTENT_LENGTH);
        if (length && strtoull(length, NULL, 10) > WIRE_MAX_REPORT)
            return send_answer(server, connection, too_large());
        return MHD_YES;
    }
    if (!*piece_size)
        return send_answer(server, connection, dispatch(server, connection, url, method, request));

    const size_t size = request->size + *piece_size;
    if (request->authorised && size <= WIRE_MAX_REPORT) {
        request->body = must_resize(request->body, size, 1);
        memcpy(request->body + request->size, piece, *piece_size);
    }
    request->size = size;
    *piece_size = 0;
    /* A chunked body can only be answered at its end. If that does not come soon, hang up. */
    return size <= (size_t)2 * WIRE_MAX_REPORT ? MHD_YES : MHD_NO;
}

static void finish(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode code)
{
    struct request *request = *state;
    if (request && request->size && code != MHD_REQUEST_TERMINATED_COMPLETED_OK &&
        code != MHD_REQUEST_TERMINATED_DAEMON_SHUTDOWN) {
        struct fault why;
        fault_set(&why, "an agent sends it again by itself",
                  "the request was cut short after %zu bytes", request->size);
        log_refusal(context, connection, &why);
    }
    if (request)
        free(request->body);
    free(request);
    *state = NULL;
}

/* Each agent keeps a connection, and the usual soft limit on files is only 1,024. */
static unsigned connection_limit(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max < MAX_CONNECTIONS + SPARE_FILES ? files.rlim_max
                                                                    : MAX_CONNECTIONS + SPARE_FILES;
    setrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur > (rlim_t)2 * SPARE_FILES ? (unsigned)files.rlim_cur - SPARE_FILES
                                                    : SPARE_FILES;
}

static bool read_secrets(struct server *server, const char *dir, struct fault *why)
{
    const struct path token_path = path_join(dir, KEYS_AGENT_TOKEN);
    if (!file_read(path_join(dir, KEYS_TLS_KEY).text, KEYS_MAX_FILE_BYTES, &server->key, why) ||
        !file_read(path_join(dir, KEYS_TLS_CERTIFICATE).text, KEYS_MAX_FILE_BYTES,
                   &server->certificate, why) ||
        !file_read(token_path.text, KEYS_MAX_FILE_BYTES, &server->token_file, why))
        return false;
    server->token = text_trim((char *)server->token_file.bytes);
    return strlen(server->token) >= MIN_TOKEN_CHARS ||
           FAIL(why, "copy the token from agent.conf into it", "%.300s has under %d characters",
                token_path.text, MIN_TOKEN_CHARS);
}

bool server_start(struct server *server, const char *dir, struct endpoint *endpoint,
                  double training_share, struct fault *why)
{
    server->training_share = training_share;
    if (!store_open(&server->store, dir, why) || !read_secrets(server, dir, why))
        return false;
    const int fd = listen_on(endpoint, why);
    if (fd < 0)
        return false;
    server->daemon = MHD_start_daemon(
        MHD_USE_TLS | MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, handle, server,
        MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_HTTPS_MEM_KEY, server->key.bytes,
        MHD_OPTION_HTTPS_MEM_CERT, server->certificate.bytes, MHD_OPTION_HTTPS_PRIORITIES,
        "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2", MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS, MHD_OPTION_CONNECTION_LIMIT, connection_limit(),
        MHD_OPTION_NOTIFY_COMPLETED, finish, server, MHD_OPTION_END);
    return server->daemon ||
           FAIL(why, "restore them from a backup",
                "cannot start TLS with " KEYS_TLS_KEY " and " KEYS_TLS_CERTIFICATE " in %.250s",
                dir);
}

void server_stop(struct server *server)
{
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    store_close(&server->store);
    free(server->key.bytes);
    free(server->certificate.bytes);
    free(server->token_file.bytes);
}
