# make          the programs, in build/bin
# make demo     the whole loop on this machine, ending in an alert
# make test     unit and end-to-end tests
# make bench    the time of one scored tick, for each kernel
# make detection   the table in docs/detection.md
# make lint     the linters; `make format` mends the layout
# make clean
#
# Each first installs what it lacks of packages.txt.

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:

CC = clang
PYTHON = /usr/bin/python3
WERROR = -Werror
B = build
SHARED_DIR = $(or $(PICKET_SHARED),../shared)
JOBS := $(shell nproc)
ARCH := $(shell uname -m)

sources = $(sort $(shell find $(1) -name '*.c'))
GENERATED := $(B)/gen/proto/picket.pb.c
NVML_H := $(B)/gen/nvml.h
SHARED := $(call sources,model_rt proto) $(GENERATED)
HELPER := $(call sources,agent/nvml)
AGENT := $(filter-out $(HELPER),$(call sources,agent))
TRAINER := $(call sources,trainer)
# The objects of sources $(2) in flavour $(1): musl, host or asan.
objects = $(patsubst %.c,$(B)/$(1)/%.o,$(2))

# Without contraction every target rounds alike, so a score is the same bits everywhere.
LANGUAGE = -std=gnu11 -D_GNU_SOURCE -I. -isystem $(B)/gen -ffp-contract=off -fno-math-errno
WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wno-missing-field-initializers $(WERROR)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) -MD -MP -MF $@.d -fstack-protector-strong $(CFLAGS) -c $< -o $@
SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

AGENT_LIBS = -lbearssl -llz4 -lprotobuf-nanopb
TRAINER_LIBS = -lmicrohttpd -lgnutls -lsqlite3 -lopenblas -ljansson -lcsv -llz4 \
	-lprotobuf-nanopb -lm -lpthread

# The agent links Debian's own static archives against musl.
MUSL = /usr/lib/$(ARCH)-linux-musl
MUSL_FLAGS = --target=$(ARCH)-linux-musl -nostdlibinc -isystem /usr/include/$(ARCH)-linux-musl \
	-idirafter /usr/include -ffunction-sections -fdata-sections -fno-asynchronous-unwind-tables
MUSL_LINK = $(CC) --target=$(ARCH)-linux-musl -fuse-ld=lld -static -nostdlib -s -Wl,--gc-sections \
	$(MUSL)/crt1.o $(MUSL)/crti.o $^ -L$(MUSL) -L/usr/lib/$(ARCH)-linux-gnu $(AGENT_LIBS) \
	-lc $(shell $(CC) -print-libgcc-file-name) $(MUSL)/crtn.o -o $@

# Installs package groups $(1), then makes $(2) in parallel.
prepare = scripts/install-packages $(1) && $(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS)) $(2)
say = @mkdir -p $(@D) && printf '  %-5s %s\n' $(1) $@ >&2 &&

.PHONY: all programs test-programs demo test test-slow test-sanitized bench detection lint format clean

all:
	+@$(call prepare,build,programs)

# Without NVIDIA's header there is no helper, and the agent falls back on nvidia-smi.
programs: $(B)/bin/picket $(B)/bin/picket-agent
	+@if [ -e $(NVML_H) ] || scripts/find-nvml-header $(NVML_H); then \
		$(MAKE) -s $(B)/bin/picket-nvml; fi

demo:
	+@$(call prepare,build,programs $(B)/host/demo-load)
	@exec scripts/demo/run $(B)

test:
	+@$(call prepare,build test,test-programs)
	@PICKET_BUILD=$(B) $(PYTHON) -m pytest $(PYTEST_FLAGS) tests

GUEST_PACKAGES = linux-image-amd64 munge slurmd slurmctld slurm-client

# The demo, public data, and guests under QEMU.
test-slow:
	+@$(call prepare,build test guest,test-programs $(GUEST_PACKAGES:%=$(B)/debian/%/done))
	@PICKET_BUILD=$(B) $(PYTHON) -m pytest -m slow $(PYTEST_FLAGS) tests

# The end-to-end tests again, on programs built with ASan and UBSan.
test-sanitized:
	+@$(call prepare,build test,test-programs $(B)/asan/picket)
	@PICKET_BUILD=$(B) PICKET_SANITIZED=1 $(PYTHON) -m pytest $(PYTEST_FLAGS) tests/e2e

bench:
	+@$(call prepare,build,$(B)/musl/bench-tick)
	@$(B)/musl/bench-tick

detection:
	+@$(call prepare,build detection,programs)
	@$(PYTHON) -B tests/bench/detection.py $(SHARED_DIR) $(B)/detection

C_FILES = $(shell find agent model_rt proto trainer tests scripts -name '*.[ch]')

lint:
	+@$(call prepare,build test lint,$(GENERATED) $(NVML_H))
	@clang-format --dry-run --Werror $(C_FILES)
	shellcheck .ci/run $(shell grep -rlE '^(#!.*sh|# shellcheck shell=.*)$$' cross scripts tests)
	$(PYTHON) -m flake8 tests tests/fakes/nvidia-smi
	scripts/check-layers
	@printf '%s\n' $(filter %.c,$(C_FILES)) | \
		xargs -P $(JOBS) -I FILE clang-tidy --quiet FILE -- $(LANGUAGE) -fno-caret-diagnostics

format:
	@clang-format -i $(C_FILES)

clean:
	rm -rf $(B)

# Debian's generator needs Debian's Python, whatever else comes first on the PATH.
$(GENERATED): proto/picket.proto proto/picket.options
	$(call say,PROTO) PATH=/usr/bin:/bin protoc --nanopb_opt=-q --nanopb_out=$(B)/gen $<

$(B)/musl/model_rt/%.o: OPTIMISE = -O2
$(B)/musl/%.o: %.c Makefile | $(GENERATED)
	$(call say,CC) $(COMPILE) $(MUSL_FLAGS) $(or $(OPTIMISE),-Os)

$(B)/host/%.o: %.c Makefile | $(GENERATED)
	$(call say,CC) $(COMPILE) -O2 -g

$(B)/asan/%.o: %.c Makefile | $(GENERATED)
	$(call say,CC) $(COMPILE) -O1 -g $(SANITIZE)

$(B)/bin/picket-agent: $(call objects,musl,$(AGENT) $(SHARED))
	$(call say,LINK) $(MUSL_LINK)

$(B)/bin/picket: $(call objects,host,$(TRAINER) $(SHARED))
	$(call say,LINK) $(CC) $^ $(LDFLAGS) $(TRAINER_LIBS) -o $@

$(NVML_H):
	@scripts/find-nvml-header $@

$(call objects,host,$(HELPER)) $(call objects,asan,$(HELPER)): $(NVML_H)

$(B)/bin/picket-nvml: $(call objects,host,$(HELPER))
	$(call say,LINK) $(CC) -s $^ $(LDFLAGS) -ldl -o $@

$(B)/host/demo-load: $(B)/host/scripts/demo/load.o
	$(call say,LINK) $(CC) $^ -o $@

$(B)/asan/picket-agent: $(call objects,asan,$(AGENT) $(SHARED))
	$(call say,LINK) $(CC) $(SANITIZE) $^ $(AGENT_LIBS) -lpthread -o $@

$(B)/asan/picket-nvml: $(call objects,asan,$(HELPER))
	$(call say,LINK) $(CC) $(SANITIZE) $^ -ldl -o $@

$(B)/asan/picket: $(call objects,asan,$(TRAINER) $(SHARED))
	$(call say,LINK) $(CC) $(SANITIZE) $^ $(TRAINER_LIBS) -o $@

$(B)/fakes/libnvidia-ml.so.1: tests/fakes/nvml.c $(NVML_H)
	$(call say,CC) $(CC) $(LANGUAGE) $(WARNINGS) -O1 -shared -fPIC $< -o $@

# For promtool and the guests. Installed, these would start servers or change the boot.
$(B)/debian/%/done:
	$(call say,GET) scripts/unpack-package $(@D) $* && touch $@

# The benchmark times the agent's own objects.
$(B)/musl/bench-tick: $(call objects,musl,tests/bench/tick.c tests/support/toy_model.c $(SHARED))
	$(call say,LINK) $(MUSL_LINK)

# A unit test is one file in tests/unit, linked against whatever it uses, under ASan and UBSan.
UNIT_TESTS := $(patsubst %.c,$(B)/asan/%,$(wildcard tests/unit/test_*.c))

test-programs: programs $(UNIT_TESTS) $(B)/host/demo-load $(B)/musl/bench-tick \
		$(B)/asan/picket-agent $(B)/asan/picket-nvml $(B)/fakes/libnvidia-ml.so.1 \
		$(B)/debian/prometheus/done
	@:

$(B)/asan/all.a: $(call objects,asan,$(filter-out %/main.c,$(AGENT) $(TRAINER)) $(SHARED) \
		$(wildcard tests/support/*.c))
	$(call say,AR) rm -f $@ && ar qcs $@ $^

$(UNIT_TESTS): %: %.o $(B)/asan/all.a
	$(call say,LINK) $(CC) $(SANITIZE) $^ -lcmocka -lbearssl $(TRAINER_LIBS) -o $@

-include $(shell find $(B)/musl $(B)/host $(B)/asan -name '*.o.d' 2>/dev/null)
