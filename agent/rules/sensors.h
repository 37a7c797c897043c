/* The rules for temperatures, fans, power supplies and the chips' own alarms. */
#ifndef AGENT_RULES_SENSORS_H
#define AGENT_RULES_SENSORS_H

#include "agent/rules/rules.h"
#include "agent/rules/sensor_reading.h"

/* Takes all the sensors of one chip, since one cause shows on many. A finding opens or closes when
 * two readings in a row agree, and is named after the first sensor that shows it. */
void sensors_judge(struct rule_context ctx, struct sensor *const *sensors, size_t count);

#endif
