/* Who changed what. */
#ifndef TRAINER_STORE_JOURNAL_H
#define TRAINER_STORE_JOURNAL_H

#include "trainer/store/store.h"

/* Notes the change under the store's `who`, and commits the open transaction with it. */
bool journal_commit(struct store *store, int64_t now_ms, struct error *err, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#endif
