/* The database's tables. */
#ifndef TRAINER_STORE_SCHEMA_H
#define TRAINER_STORE_SCHEMA_H

enum { SCHEMA_VERSION = 4 };

extern const char *const schema_migrations[SCHEMA_VERSION];

#endif
