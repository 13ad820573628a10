# SPDX-License-Identifier: MIT
# The Python package, in $(BUILD)/python. The extension carries the library and uses only the
# stable ABI, so one build serves every Python from 3.10 on.

PYTHON_CFLAGS ?= $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags python3 2>/dev/null))
PYTHON_EXTENSION := $(BUILD)/python/tracecmd/_native.abi3.so
PYTHON_SOURCES := $(addprefix $(BUILD)/,$(wildcard python/tracecmd/*.py python/tracecmd/*.pyi) \
	python/tracecmd/py.typed)

.PHONY: python wheel

ifeq ($(WITH_PYTHON),1)
all: python
endif

python: $(PYTHON_EXTENSION) $(PYTHON_SOURCES)

$(BUILD)/obj/python/%.o: INCLUDES = $(PYTHON_CFLAGS)

$(PYTHON_EXTENSION): $(call objects_of,$(call sources_in,python/native)) $(STATIC_LIB)
	$(call say,LD)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -Wl,--exclude-libs,ALL $^ $(ALL_LIBS) -o $@

$(PYTHON_SOURCES): $(BUILD)/%: %
	@mkdir -p $(@D) && cp $< $@

wheel: python
	$(Q)BUILD=$(BUILD) python3 python/build_backend.py $(BUILD)/dist
