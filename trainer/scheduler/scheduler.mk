# The list of schedulers, from the names of their files. A folder changes when a file comes or goes.

SCHEDULERS := $(basename $(notdir $(wildcard trainer/scheduler/*.c)))

$(B)/gen/schedulers.c: trainer/scheduler
	$(call say,LIST) { echo '#include "trainer/scheduler/scheduler.h"'; \
		printf 'extern const struct scheduler scheduler_%s;\n' $(SCHEDULERS); \
		echo 'const struct scheduler *const schedulers[] = {$(SCHEDULERS:%=&scheduler_%,) NULL};'; } >$@
