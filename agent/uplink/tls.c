#include "agent/uplink/tls.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/system/process.h"
#include "common/clock.h"

#define REMEDY_REACH "check `trainer` in the agent's configuration, and that `picket serve` runs"

static bool wait_for(struct tls *tls, short events)
{
    struct pollfd watch = {.fd = tls->fd, .events = events};
    for (int64_t left_ms; (left_ms = tls->deadline_ms - clock_steady_ms()) > 0;)
        if (poll(&watch, 1, (int)left_ms) > 0)
            return true;
    errno = ETIMEDOUT;
    return false;
}

static int finish_io(struct tls *tls, ssize_t result)
{
    tls->error = result < 0 ? errno : 0;
    return result > 0 ? (int)result : -1;
}

static int socket_read(void *context, unsigned char *bytes, size_t size)
{
    struct tls *tls = context;
    return finish_io(tls, wait_for(tls, POLLIN) ? recv(tls->fd, bytes, size, 0) : -1);
}

static int socket_write(void *context, const unsigned char *bytes, size_t size)
{
    struct tls *tls = context;
    return finish_io(tls, wait_for(tls, POLLOUT) ? send(tls->fd, bytes, size, MSG_NOSIGNAL) : -1);
}

/* Returns an errno, or 0. */
static int connect_to(struct tls *tls, const struct addrinfo *address)
{
    int error = 0;
    socklen_t size = sizeof error;
    tls->fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (tls->fd < 0 ||
        (connect(tls->fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS) ||
        !wait_for(tls, POLLOUT) || getsockopt(tls->fd, SOL_SOCKET, SO_ERROR, &error, &size) != 0)
        error = errno;
    if (error)
        tls_close(tls);
    else
        setsockopt(tls->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return error;
}

static bool open_socket(struct tls *tls, struct error *err)
{
    char port[8];
    snprintf(port, sizeof port, "%u", tls->server.port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *addresses;
    int error = getaddrinfo(tls->server.host, port, &hints, &addresses);
    if (error)
        return FAIL(err, REMEDY_REACH, "cannot look up the trainer's name %s: %s", tls->server.host,
                    gai_strerror(error));
    for (const struct addrinfo *next = addresses; next && tls->fd < 0; next = next->ai_next)
        error = connect_to(tls, next);
    freeaddrinfo(addresses);
    return !error || FAIL(err, REMEDY_REACH, "cannot reach the trainer at %s, port %s: %s",
                          tls->server.host, port, strerror(error));
}

/* One suite only, so that the linker leaves out the rest of BearSSL. */
static void start_engine(struct tls *tls)
{
    static const uint16_t suite = BR_TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256;
    br_ssl_engine_context *engine = &tls->client.eng;
    br_ssl_client_zero(&tls->client);
    br_ssl_engine_set_versions(engine, BR_TLS12, BR_TLS12);
    br_ssl_engine_add_flags(engine, BR_OPT_NO_RENEGOTIATION);
    br_ssl_engine_set_suites(engine, &suite, 1);
    br_ssl_engine_set_hash(engine, br_sha256_ID, &br_sha256_vtable);
    br_ssl_engine_set_prf_sha256(engine, br_tls12_sha256_prf);
    br_ssl_engine_set_chacha20(engine, br_chacha20_ct_run);
    br_ssl_engine_set_poly1305(engine, br_poly1305_ctmul_run);
    br_ssl_engine_set_chapol(engine, &br_sslrec_in_chapol_vtable, &br_sslrec_out_chapol_vtable);
    br_ssl_engine_set_ec(engine, &br_ec_prime_i31);
    br_ssl_engine_set_ecdsa(engine, br_ecdsa_i31_vrfy_asn1);

    const br_ec_public_key key = {BR_EC_secp256r1, tls->keys[tls->second], WIRE_KEY_BYTES};
    br_x509_knownkey_init_ec(&tls->pin, &key, BR_KEYTYPE_SIGN);
    br_ssl_engine_set_x509(engine, &tls->pin.vtable);

    uint8_t entropy[32];
    process_random(entropy, sizeof entropy);
    br_ssl_engine_inject_entropy(engine, entropy, sizeof entropy);
    br_ssl_engine_set_buffer(engine, tls->buffer, sizeof tls->buffer, 0);
    br_ssl_client_reset(&tls->client, NULL, 0);
    br_sslio_init(&tls->io, engine, socket_read, tls, socket_write, tls);
}

static bool fail(struct tls *tls, struct error *err)
{
    const int error = br_ssl_engine_last_error(&tls->client.eng);
    tls_close(tls);
    if (error == BR_ERR_BAD_SIGNATURE)
        return FAIL(err, "copy `trainer_key` from the agent.conf that this trainer made",
                    "refused the server: its TLS key is not the pinned trainer_key");
    if (error == BR_ERR_IO || error == BR_ERR_OK)
        return FAIL(err, REMEDY_REACH, "lost the connection to the trainer: %s",
                    tls->error ? strerror(tls->error) : "it was cut short");
    return FAIL(err, REMEDY_REACH, "TLS with the trainer failed (BearSSL error %d)", error);
}

bool tls_connect(struct tls *tls, struct error *err)
{
    for (size_t tries = 0; tries < 2 && open_socket(tls, err); tries++) {
        tls->error = 0;
        start_engine(tls);
        if (br_sslio_flush(&tls->io) == 0) /* runs the handshake */
            return true;
        fail(tls, err);
        if (br_ssl_engine_last_error(&tls->client.eng) != BR_ERR_BAD_SIGNATURE)
            break;
        tls->second = !tls->second;
    }
    return false;
}

void tls_close(struct tls *tls)
{
    if (tls->fd >= 0)
        close(tls->fd);
    tls->fd = -1;
}

bool tls_write(struct tls *tls, const void *bytes, size_t size, struct error *err)
{
    return br_sslio_write_all(&tls->io, bytes, size) == 0 || fail(tls, err);
}

bool tls_read(struct tls *tls, void *bytes, size_t size, struct error *err)
{
    return br_sslio_read_all(&tls->io, bytes, size) == 0 || fail(tls, err);
}
