/* The first rank reads the samples and writes the model. This brings the others what they need. */
#ifndef TRAINER_LEARN_MPI_BROADCAST_H
#define TRAINER_LEARN_MPI_BROADCAST_H

#include "trainer/learn/train.h"

/* The first rank gives each of these, and the others get it; they free `base` and the dataset. With
 * a null `dataset` it tells them that there is no work, and then it returns false. */
bool hand_out(struct dataset *dataset, const struct training *training, struct blob *base);

#endif
