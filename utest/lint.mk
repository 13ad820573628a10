# SPDX-License-Identifier: MIT
# The linters. FILES narrows clang-format and clang-tidy to some C files.

CODE_DIRS := $(wildcard cmd formats kernel-agent lib python utest Documentation)
FILES ?= $(sort $(shell find $(CODE_DIRS) -name '*.[ch]'))
PYTHON_INCLUDE = $(shell $(PYENV)/bin/python -c 'import sysconfig; print(sysconfig.get_path("include"))')

.PHONY: lint check-circles format tidy

lint: setup
	@echo clang-format; clang-format --dry-run -Werror $(FILES)
	$(PYENV)/bin/ruff format --check --no-cache .
	$(PYENV)/bin/ruff check --no-cache .
	$(PYENV)/bin/mypy --strict --cache-dir $(BUILD)/mypy --ignore-missing-imports python/tracecmd
	$(PYENV)/bin/python .ci/check_includes.py
	@$(SUBMAKE) check-circles
	@$(MAKE) tidy

check-circles: $(LIB_OBJECTS) $(CMD_OBJECTS) \
	       $(if $(filter 1,$(WITH_PYTHON)),$(call objects_of,$(call sources_in,python/native)))
	@echo check_circles; python3 .ci/check_circles.py $(BUILD)/obj $^

format:
	@clang-format -i $(FILES)
	$(PYENV)/bin/ruff format --no-cache .

tidy:
	@echo clang-tidy
	@printf '%s\n' $(filter %.c,$(FILES)) | xargs -P $(JOBS) -I{} clang-tidy --quiet {} -- \
		-std=gnu11 -fno-caret-diagnostics $(ALL_CPPFLAGS) -Icmd -Iutest \
		-Ilib/tracecmd/include/trace-cmd -isystem $(PYTHON_INCLUDE) $(TIDY_FLAGS)
