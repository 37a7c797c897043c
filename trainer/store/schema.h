/* The database's tables. Version 4 is the first that was released. A change raises the version,
 * and adds a migration to store.c, which tests/e2e/test_releases.py then tries. */
#ifndef TRAINER_STORE_SCHEMA_H
#define TRAINER_STORE_SCHEMA_H

enum { SCHEMA_VERSION = 4 };

/* Makes the tables of a new database. */
extern const char schema_script[];

#endif
