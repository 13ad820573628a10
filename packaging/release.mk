# SPDX-License-Identifier: MIT
# Debian packages, the static binary, and builds for other architectures.

DEB_DIR ?= $(BUILD)/deb
CROSS_ARCHS ?= arm64 armhf s390x
TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_armhf := arm-linux-gnueabihf
TRIPLET_s390x := s390x-linux-gnu
QEMU_arm64 := qemu-aarch64
QEMU_armhf := qemu-arm
QEMU_s390x := qemu-s390x

.PHONY: deb static cross cross-setup test-cross

deb:
	@.ci/setup deb
	+@MAKE='$(SUBMAKE)' packaging/build-debs $(VERSION) $(DEB_DIR)

# The objects are the ordinary ones; only the link differs.
static: $(BUILD)/static/trace-cmd

# glibc warns at each use of a name service, though it has files and DNS built in.
$(BUILD)/static/trace-cmd: $(CMD_OBJECTS) $(STATIC_LIB)
	$(call say,LD)
	$(Q)$(CC) -static -s $(ALL_LDFLAGS) $^ $(shell $(PKG_CONFIG) --static --libs $(PACKAGES)) \
		$(OTHER_LIBS) $(LDLIBS) -o $@ 2>$@.log || { cat $@.log >&2; exit 1; }

# Workloads for guests of other architectures, which have no libraries.
$(BUILD)/static/%: $(BUILD)/obj/utest/programs/%.o $(STATIC_LIB)
	$(call say,LD)
	$(Q)$(CC) -static $(ALL_LDFLAGS) $^ -o $@

cross_root = $(abspath $(BUILD)/cross/$*/sysroot)
CROSS_MAKE = PKG_CONFIG_SYSROOT_DIR=$(cross_root) \
	PKG_CONFIG_LIBDIR=$(cross_root)/usr/lib/$(TRIPLET_$*)/pkgconfig \
	$(SUBMAKE) BUILD=$(BUILD)/cross/$* CC=$(TRIPLET_$*)-gcc AR=$(TRIPLET_$*)-ar WITH_PYTHON=0 \
	CPPFLAGS='-isystem $(cross_root)/usr/include -isystem $(cross_root)/usr/include/$(TRIPLET_$*)' \
	LDFLAGS=-L$(cross_root)/usr/lib/$(TRIPLET_$*)

cross: $(CROSS_ARCHS:%=cross-%)
test-cross: $(CROSS_ARCHS:%=test-cross-%)

cross-setup:
	@.ci/setup cross

$(BUILD)/cross/%/sysroot/ready: | cross-setup
	@packaging/sysroot $* $(@D)

cross-%: $(BUILD)/cross/%/sysroot/ready
	+@$(CROSS_MAKE) static

cross-guest-%: cross-%
	+@$(CROSS_MAKE) $(addprefix $(BUILD)/cross/$*/static/,markers probed)

test-cross-%: cross-% setup programs
	@printf '#!/bin/sh\nexec %s %s "$$@"\n' $(QEMU_$*) $(abspath $(BUILD)/cross/$*/static/trace-cmd) \
		>$(BUILD)/cross/$*/emulated && chmod +x $(BUILD)/cross/$*/emulated
	@TRACE_CMD=$(abspath $(BUILD)/cross/$*/emulated) $(PYTEST) -m 'not long and not native' utest/cmd
