/* Posts JSON to a URL. */
#ifndef TRAINER_HTTP_POST_H
#define TRAINER_HTTP_POST_H

#include "common/error.h"
#include "trainer/util/call_result.h"

/* `name` stands for the URL in messages, since that may hold a secret. */
enum call_result http_post(const char *name, const char *url, const char *json, struct error *err);

#endif
