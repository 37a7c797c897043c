/* The names that both programs print, and the rule for a node's. */
#ifndef PROTO_NAMES_H
#define PROTO_NAMES_H

#include "common/error.h"
#include "proto/picket.pb.h"

/* Null for a value that this version does not know. */
const char *state_name(picket_State state);
const char *severity_name(picket_Severity severity);
const char *blame_name(picket_Blame blame);

/* A node's name ends up in URLs, file names and schedulers' commands, so it is as plain as a host
 * name: letters, digits, '.', '_' and '-', starting with a letter or digit. */
bool node_name_check(const char *name, struct error *err);

/* The default group's is empty. */
bool group_name_check(const char *name, struct error *err);

#endif
