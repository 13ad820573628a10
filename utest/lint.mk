# SPDX-License-Identifier: MIT
# The linters. FILES narrows clang-format and clang-tidy to some C files.

CODE_DIRS := $(wildcard cmd formats kernel-agent lib python utest Documentation)
FILES ?= $(sort $(shell find $(CODE_DIRS) -name '*.[ch]'))
PYTHON_INCLUDE = $(shell $(PYENV)/bin/python -c 'import sysconfig; print(sysconfig.get_path("include"))')

SCRIPTS = $(sort $(shell find lib -name '*.js'))
JSENV := build/jsenv
PRETTIER = $(JSENV)/node_modules/.bin/prettier --use-tabs --tab-width 4 --print-width 100 --log-level warn

.PHONY: lint lint-scripts check-circles format tidy

lint: setup
	@echo clang-format; clang-format --dry-run -Werror $(FILES)
	$(PYENV)/bin/ruff format --check --no-cache .
	$(PYENV)/bin/ruff check --no-cache .
	$(PYENV)/bin/mypy --strict --cache-dir $(BUILD)/mypy --ignore-missing-imports python/tracecmd
	$(PYENV)/bin/python .ci/check_includes.py
	@$(MAKE) lint-scripts
	@$(SUBMAKE) check-circles
	@$(MAKE) tidy

# ESLint looks for its own packages beside its configuration.
lint-scripts:
	@.ci/setup scripts
	@echo prettier; $(PRETTIER) --check $(SCRIPTS) .ci/js/eslint.config.js
	@cp .ci/js/eslint.config.js $(JSENV)
	@echo eslint; $(JSENV)/node_modules/.bin/eslint -c $(JSENV)/eslint.config.js $(SCRIPTS) \
		.ci/js/eslint.config.js
	@echo tsc; $(if $(SCRIPTS),$(JSENV)/node_modules/.bin/tsc --noEmit --allowJs --checkJs --strict \
		--target es2022 --module nodenext --moduleDetection force --skipLibCheck $(SCRIPTS))

check-circles: $(LIB_OBJECTS) $(CMD_OBJECTS) \
	       $(if $(filter 1,$(WITH_PYTHON)),$(call objects_of,$(call sources_in,python/native)))
	@echo check_circles; python3 .ci/check_circles.py $(BUILD)/obj $^

format:
	@clang-format -i $(FILES)
	$(PYENV)/bin/ruff format --no-cache .
	@.ci/setup scripts
	@$(PRETTIER) --write $(SCRIPTS) .ci/js/eslint.config.js

tidy:
	@echo clang-tidy
	@printf '%s\n' $(filter %.c,$(FILES)) | xargs -P $(JOBS) -I{} clang-tidy --quiet {} -- \
		-std=gnu11 -fno-caret-diagnostics $(ALL_CPPFLAGS) -Icmd -Iutest \
		-Ilib/tracecmd/include/trace-cmd -isystem $(PYTHON_INCLUDE) $(TIDY_FLAGS)
