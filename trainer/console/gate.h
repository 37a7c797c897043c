/* Who may call the console, and what every answer tells the browser. */
#ifndef TRAINER_CONSOLE_GATE_H
#define TRAINER_CONSOLE_GATE_H

#include "trainer/auth/access.h"
#include "trainer/console/request.h"

enum { WHO_CHARS = 200 };

/* Refuses the request unless it has a token that allows the method, and comes from no other site.
 * Names its sender, for the journal. */
void gate_admit(struct access *access, struct request *r, const char *method, char who[WHO_CHARS]);

/* Takes the response. */
enum MHD_Result gate_send(struct MHD_Connection *connection, unsigned status, const char *type,
                          struct MHD_Response *response);

#endif
