#include "trainer/auth/keys.h"

#include <arpa/inet.h>
#include <gnutls/crypto.h>
#include <gnutls/x509.h>
#include <stdlib.h>

#include "common/text.h"

static bool check(int result, const char *what, struct error *err)
{
    return result >= 0 || FAIL(err, "check the GnuTLS installation", "cannot %s: %s", what,
                               gnutls_strerror(result));
}

static bool save(const char *dir, const char *name, gnutls_datum_t pem, mode_t mode,
                 struct error *err)
{
    const bool ok = file_replace(path_join(dir, name).text, pem.data, pem.size, mode, err);
    gnutls_free(pem.data);
    return ok;
}

/* A coordinate comes without its leading zeros. */
static void take_coordinate(uint8_t *to, gnutls_datum_t coordinate)
{
    memcpy(to + WIRE_KEY_BYTES / 2 - coordinate.size, coordinate.data, coordinate.size);
    gnutls_free(coordinate.data);
}

static gnutls_privkey_t load(const char *dir, const char *name, struct error *err)
{
    const struct path path = path_join(dir, name);
    struct blob pem;
    gnutls_privkey_t key = NULL;
    if (!file_read(path.text, KEYS_MAX_FILE_BYTES, &pem, err))
        return NULL;
    int result = gnutls_privkey_init(&key);
    if (result >= 0)
        result = gnutls_privkey_import_x509_raw(
            key, &(gnutls_datum_t){pem.bytes, (unsigned)pem.size}, GNUTLS_X509_FMT_PEM, NULL, 0);
    free(pem.bytes);
    if (result >= 0)
        return key;
    gnutls_privkey_deinit(key);
    error_set(err, "restore it from a backup", "%.250s is not a key: %s", path.text,
              gnutls_strerror(result));
    return NULL;
}

bool keys_read_public(const char *dir, const char *name, uint8_t point[WIRE_KEY_BYTES],
                      struct error *err)
{
    gnutls_datum_t x, y;
    gnutls_ecc_curve_t curve;
    gnutls_privkey_t key = load(dir, name, err);
    if (!key)
        return false;
    const int result =
        gnutls_privkey_export_ecc_raw2(key, &curve, &x, &y, NULL, GNUTLS_EXPORT_FLAG_NO_LZ);
    gnutls_privkey_deinit(key);
    if (result < 0 || curve != GNUTLS_ECC_CURVE_SECP256R1)
        return FAIL(err, "restore it from a backup", "%s is not a P-256 key", name);
    memset(point, 0, WIRE_KEY_BYTES);
    point[0] = 4;
    take_coordinate(point + 1, x);
    take_coordinate(point + 1 + WIRE_KEY_BYTES / 2, y);
    return true;
}

static bool generate(gnutls_x509_privkey_t *key, struct error *err)
{
    return check(gnutls_x509_privkey_init(key), "make a key", err) &&
           check(gnutls_x509_privkey_generate(*key, GNUTLS_PK_ECDSA,
                                              GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0),
                 "make a key", err);
}

static bool save_key(gnutls_x509_privkey_t key, const char *dir, const char *name,
                     struct error *err)
{
    gnutls_datum_t pem;
    return check(gnutls_x509_privkey_export2(key, GNUTLS_X509_FMT_PEM, &pem), "export a key",
                 err) &&
           save(dir, name, pem, 0600, err);
}

static bool spell(const char *dir, const char *name, struct text hex, struct error *err)
{
    uint8_t point[WIRE_KEY_BYTES];
    const bool ok = keys_read_public(dir, name, point, err);
    text_add_hex(&hex, point, ok ? sizeof point : 0);
    return ok;
}

static int name_host(gnutls_x509_crt_t certificate, const char *host)
{
    uint8_t address[16];
    const unsigned size = inet_pton(AF_INET, host, address) == 1    ? 4
                          : inet_pton(AF_INET6, host, address) == 1 ? 16
                                                                    : 0;
    if (size)
        return gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_IPADDRESS, address,
                                                    size, GNUTLS_FSAN_SET);
    return gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_DNSNAME, host,
                                                (unsigned)strlen(host), GNUTLS_FSAN_SET);
}

static bool make_certificate(gnutls_x509_privkey_t key, const char *dir, const char *name,
                             const char *host, struct error *err)
{
    static const char what[] = "make the certificate";
    gnutls_x509_crt_t crt;
    gnutls_datum_t pem;
    if (!check(gnutls_x509_crt_init(&crt), what, err))
        return false;
    const bool ok =
        check(gnutls_x509_crt_set_version(crt, 3), what, err) &&
        check(gnutls_x509_crt_set_serial(crt, "\1", 1), what, err) &&
        check(gnutls_x509_crt_set_activation_time(crt, 0), what, err) &&
        check(gnutls_x509_crt_set_expiration_time(crt, (time_t)-1), what, err) && /* never */
        check(gnutls_x509_crt_set_dn(crt, "CN=Picket trainer", NULL), what, err) &&
        check(name_host(crt, host), what, err) &&
        check(gnutls_x509_crt_set_key(crt, key), what, err) &&
        check(gnutls_x509_crt_sign2(crt, crt, key, GNUTLS_DIG_SHA256, 0), what, err) &&
        check(gnutls_x509_crt_export2(crt, GNUTLS_X509_FMT_PEM, &pem), what, err) &&
        save(dir, name, pem, 0644, err);
    gnutls_x509_crt_deinit(crt);
    return ok;
}

bool keys_create(const char *dir, const char *host, struct agent_keys *keys, struct error *err)
{
    gnutls_x509_privkey_t tls = NULL, model = NULL;
    const bool ok = generate(&tls, err) && generate(&model, err) &&
                    save_key(tls, dir, KEYS_TLS_KEY, err) &&
                    save_key(model, dir, KEYS_MODEL_KEY, err) &&
                    make_certificate(tls, dir, KEYS_TLS_CERTIFICATE, host, err) &&
                    spell(dir, KEYS_TLS_KEY, TEXT_IN(keys->trainer_key), err) &&
                    spell(dir, KEYS_MODEL_KEY, TEXT_IN(keys->model_key), err);
    gnutls_x509_privkey_deinit(tls);
    gnutls_x509_privkey_deinit(model);
    return ok;
}

static bool read_host(const char *dir, char host[256], struct error *err)
{
    struct blob pem;
    gnutls_x509_crt_t crt = NULL;
    char name[256] = "";
    size_t size = sizeof name - 1;
    const bool ok =
        file_read(path_join(dir, KEYS_TLS_CERTIFICATE).text, KEYS_MAX_FILE_BYTES, &pem, err) &&
        check(gnutls_x509_crt_init(&crt), "read the certificate", err) &&
        check(gnutls_x509_crt_import(crt, &(gnutls_datum_t){pem.bytes, (unsigned)pem.size},
                                     GNUTLS_X509_FMT_PEM),
              "read the certificate", err);
    if (ok &&
        gnutls_x509_crt_get_subject_alt_name(crt, 0, name, &size, NULL) == GNUTLS_SAN_IPADDRESS)
        inet_ntop(size == 4 ? AF_INET : AF_INET6, name, host, sizeof name);
    else
        memcpy(host, name, sizeof name);
    gnutls_x509_crt_deinit(crt);
    free(pem.bytes);
    return ok;
}

bool keys_create_next(const char *dir, struct error *err)
{
    gnutls_x509_privkey_t key = NULL;
    char host[256];
    const bool ok = read_host(dir, host, err) && generate(&key, err) &&
                    make_certificate(key, dir, KEYS_NEXT_TLS_CERTIFICATE, host, err) &&
                    save_key(key, dir, KEYS_NEXT_TLS_KEY, err);
    gnutls_x509_privkey_deinit(key);
    return ok;
}

gnutls_privkey_t keys_load_signer(const char *dir, struct error *err)
{
    return load(dir, KEYS_MODEL_KEY, err);
}

bool keys_sign(gnutls_privkey_t signer, const void *bytes, size_t size, struct signature *signature,
               struct error *err)
{
    gnutls_datum_t der;
    if (!check(gnutls_privkey_sign_data(signer, GNUTLS_DIG_SHA256, 0,
                                        &(gnutls_datum_t){(void *)bytes, (unsigned)size}, &der),
               "sign the model", err))
        return false;
    const bool fits = der.size <= sizeof signature->bytes;
    if (fits)
        memcpy(signature->bytes, der.data, signature->size = der.size);
    gnutls_free(der.data);
    return fits || FAIL(err, "restore it from a backup", KEYS_MODEL_KEY " is not a P-256 key");
}
