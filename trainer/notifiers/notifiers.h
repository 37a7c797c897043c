/* The ways to reach operators. docs/operations.md has what each is sent. */
#ifndef TRAINER_NOTIFIERS_NOTIFIERS_H
#define TRAINER_NOTIFIERS_NOTIFIERS_H

#include "trainer/alerts/notify.h"

/* The target of the first two is a URL, and of the third a program's path. */
extern const struct notifier notifier_alertmanager, notifier_webhook, notifier_command;

#endif
