# The static agent: for this machine on its own musl, or with TARGET on a sysroot of Debian's.

TARGETS = x86_64 aarch64 armv7 armv5 ppc64le riscv64

#          Debian's name and triple          clang's triple and flags
x86_64  =  amd64   x86_64-linux-gnu          x86_64-linux-musl
aarch64 =  arm64   aarch64-linux-gnu         aarch64-linux-musl
armv7   =  armhf   arm-linux-gnueabihf       armv7a-linux-musleabihf -mfpu=vfpv4-d16 -mthumb
armv5   =  armel   arm-linux-gnueabi         armv5te-linux-musleabi -mfloat-abi=soft -Wno-atomic-alignment
ppc64le =  ppc64el powerpc64le-linux-gnu     powerpc64le-linux-musl
riscv64 =  riscv64 riscv64-linux-gnu         riscv64-linux-musl -mno-relax

MACHINE := $(or $(TARGET),$(patsubst armv7%,armv7,$(HOST)))
STATIC := $(if $(TARGET),$(TARGET)/objects,musl)
SYSROOT := $(if $(TARGET),$(B)/$(TARGET)/sysroot)
TRIPLE := $(word 2,$($(MACHINE)))
MUSL_TRIPLE := $(subst gnu,musl,$(TRIPLE))
MUSL := $(SYSROOT)/usr/lib/$(MUSL_TRIPLE)
FOR_MACHINE := --target=$(wordlist 3,9,$($(MACHINE)))

# Only a kernel's own file may use its instructions.
aarch64_kernel_dotprod = -march=armv8.2-a+dotprod
armv7_kernel_neon = -mfpu=neon
kernel_flags = $($(1)_$(basename $(@F)))

# All is built for size, but for the loops that a tick spends its time in.
HOT := $(wildcard model_rt/nn/*.c) model_rt/detect/whiten.c model_rt/detect/signal.c
# lld 14 loses RISC-V's floating-point ABI in link-time optimisation.
LTO := $(if $(filter riscv64,$(MACHINE)),,-flto)
OPTIMISE = -Oz $(LTO)
$(call objects,$(STATIC),$(HOT)): OPTIMISE = -O2 -fno-unroll-loops $(call kernel_flags,$(MACHINE))
$(call objects,$(STATIC),common/scan.c agent/sources/core/readings.c): OPTIMISE = -Os $(LTO)
$(call objects,$(STATIC),cross/fortify.c cross/atomics_armv5.c): OPTIMISE = -Oz

STATIC_FLAGS = $(FOR_MACHINE) $(OPTIMISE) -nostdlibinc -isystem $(B)/gen/nanopb \
	-isystem $(SYSROOT)/usr/include/$(MUSL_TRIPLE) \
	-idirafter $(SYSROOT)/usr/include/$(TRIPLE) -idirafter $(SYSROOT)/usr/include -fno-pic \
	-fstack-protector \
	-ffunction-sections -fdata-sections -fno-asynchronous-unwind-tables -fno-unwind-tables
STATIC_LINK = $(CC) $(FOR_MACHINE) -fuse-ld=lld -static -nostdlib -s \
	-Wl,--gc-sections,--icf=all,-O2,--no-eh-frame-hdr,-z,norelro,-T,cross/discard.ld \
	$(MUSL)/crt1.o $(MUSL)/crti.o $^ -L$(MUSL) -L$(SYSROOT)/usr/lib/$(TRIPLE) \
	$(addprefix -L,$(wildcard $(SYSROOT)/usr/lib/gcc/$(TRIPLE)/*)) \
	-Wl,--start-group $(AGENT_LIBS) -lc -lgcc -lgcc_eh -Wl,--end-group $(MUSL)/crtn.o -o $@

NANOPB := $(addprefix $(B)/gen/nanopb/pb_,common.c encode.c decode.c)
LIBRARIES := $(B)/gen/lz4/lib/lz4.c $(NANOPB)

# Debian builds musl for speed. Its largest parts that no tick uses are built again for size, from
# the same source, where the limit of 300 KiB holds.
MUSL_PARTS := $(patsubst %,$(B)/gen/musl/src/%.c,stdio/vfprintf time/__tz stdlib/qsort \
	internal/intscan string/strstr multibyte/mbsrtowcs process/posix_spawn \
	$(addprefix network/,lookup_name lookup_serv res_msend resolvconf getaddrinfo inet_pton) \
	$(addprefix network/,dns_parse res_mkquery lookup_ipliteral inet_aton dn_expand) \
	$(addprefix malloc/mallocng/,malloc free realloc) time/__secs_to_tm time/__year_to_secs \
	$(addprefix thread/,pthread_cond_timedwait pthread_create synccall) signal/sigaction \
	$(addprefix stdio/,open_memstream __fdopen fgets) unistd/faccessat process/fork process/execvp)
LIBRARIES += $(if $(filter x86_64,$(MACHINE)),$(MUSL_PARTS))
STATIC_SHARED := $(call objects,$(STATIC),$(SHARED) $(LIBRARIES))
STATIC_AGENT := $(call objects,$(STATIC),$(AGENT)) $(STATIC_SHARED)

$(B)/$(STATIC)/%.o: %.c Makefile cross/static.mk | $(GENERATED) $(LIBRARIES) $(SYSROOT:%=%/done)
	$(call say,CC) $(COMPILE) $(STATIC_FLAGS)

# Debian's archives of these can only be linked whole, which is 60 kB more than their sources give.
# If a source cannot be had, its files stay empty, and the archive is linked after all.
$(B)/gen/lz4/lib/lz4.c:
	$(call say,GET) scripts/unpack-package --source $(B)/gen/lz4 lz4 || : >$@

$(NANOPB) &:
	$(call say,GET) scripts/unpack-package --source $(@D) nanopb || touch $(NANOPB)

$(MUSL_PARTS) &:
	$(call say,GET) scripts/unpack-package --source $(B)/gen/musl musl || \
		{ mkdir -p $(dir $(MUSL_PARTS)) && touch $(MUSL_PARTS); }

$(call objects,$(STATIC),$(MUSL_PARTS)): LTO =
$(call objects,$(STATIC),$(MUSL_PARTS)): LANGUAGE = -std=c99 -ffreestanding -D_XOPEN_SOURCE=700 -w \
	$(addprefix -I$(B)/gen/musl/,arch/x86_64 arch/generic src/include src/internal)
$(call objects,$(STATIC),$(LIBRARIES)): WARNINGS =
$(call objects,$(STATIC),$(LIBRARIES)): OPTIMISE += -DLZ4_FORCE_INLINE=static -DLZ4_FAST_DEC_LOOP=0

.PHONY: cross $(TARGETS)

cross:
	+@$(call prepare,build,$(TARGETS))

$(TARGETS): $(GENERATED) $(LIBRARIES)
	+@$(MAKE) -s TARGET=$@ $(addprefix $(B)/$@/,picket-agent $(ALSO))

ifdef TARGET
# Debian has had riscv64 since 13, which has GCC 14.
LATER := $(if $(filter riscv64,$(TARGET)),$(shell grep -qs '^1[12]' /etc/debian_version && echo 14))

$(SYSROOT)/done:
	$(call say,GET) scripts/unpack-package --arch $(firstword $($(TARGET))) \
		$(if $(LATER),--suite trixie) $(@D) musl-dev linux-libc-dev liblz4-dev libnanopb-dev \
		libbearssl-dev libgcc-$(or $(LATER),$(notdir $(shell dirname $$($(CC) -print-libgcc-file-name))))-dev \
		&& touch $@

$(B)/$(TARGET)/picket-agent: $(STATIC_AGENT)
	$(call say,LINK) $(STATIC_LINK)
endif
