/* How a call on the world outside went. Each gives up after a time, or when the trainer stops. */
#ifndef TRAINER_UTIL_CALL_RESULT_H
#define TRAINER_UTIL_CALL_RESULT_H

enum { CALL_TIMEOUT_MS = 30000 };

enum call_result {
    CALL_DONE,
    CALL_UNREACHED, /* worth trying for as long as it takes */
    CALL_REFUSED,   /* perhaps because of what it carried */
};

#endif
