/* The database's tables. A change raises the version, and adds a migration to schema.c, which
 * tests/e2e/test_releases.py then tries. */
#ifndef TRAINER_STORE_SCHEMA_H
#define TRAINER_STORE_SCHEMA_H

enum { SCHEMA_FIRST_RELEASED = 4, SCHEMA_VERSION = 5 };

/* Makes the tables of a new database. */
extern const char schema_script[];

/* For each released version, the script that makes the next of it. */
extern const char *const schema_migrations[SCHEMA_VERSION];

#endif
