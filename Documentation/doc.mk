# SPDX-License-Identifier: MIT
# Manual pages, made from their Markdown.

MAN_PAGES := $(patsubst Documentation/%.md,$(BUILD)/%,$(wildcard Documentation/man/*.md))

.PHONY: man
man: $(MAN_PAGES)

$(BUILD)/man/%: Documentation/man/%.md
	$(call say,MAN)
	$(Q)go-md2man -in $< -out $@
