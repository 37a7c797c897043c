/* Faults on the fake node. Each call takes one a step further. */
#ifndef TRAINER_DRILL_STAGED_H
#define TRAINER_DRILL_STAGED_H

#include "trainer/drill/fake_node.h"

void drop_gpu(struct fake_node *node);
void fill_gpu(struct fake_node *node);
void share_gpu(struct fake_node *node);
void hold_gpu(struct fake_node *node);
void storm_gpu(struct fake_node *node);
void storm_memory(struct fake_node *node);
void stick_sensors(struct fake_node *node);
void garble_port(struct fake_node *node);
void unplug_ethernet(struct fake_node *node);
void kill_node(struct fake_node *node);

#endif
