# SPDX-License-Identifier: MIT
# `make install`, under $(DESTDIR)$(prefix).

prefix ?= /usr/local
bindir ?= $(prefix)/bin
libdir ?= $(prefix)/lib
includedir ?= $(prefix)/include
datadir ?= $(prefix)/share
mandir ?= $(datadir)/man
docdir ?= $(datadir)/doc/tracereel
unitdir ?= $(prefix)/lib/systemd/system
zshdir ?= $(datadir)/zsh/$(if $(filter /usr,$(prefix)),vendor-completions,site-functions)
pythondir ?= $(prefix)/lib/$(shell python3 -c 'import sysconfig as s; \
	print("/".join(s.get_path("purelib").split("/")[-2:]))')

# The release of upstream's library whose API ours has, for those who ask pkg-config.
API_VERSION := 1.5.5
UNITS_TO_INSTALL := $(wildcard packaging/systemd/*.service)
HAVE_MD2MAN := $(shell command -v go-md2man)

# put MODE, FOLDER, FILES
put = $(if $(3),install -d '$(DESTDIR)$(2)' && install -m $(1) $(3) '$(DESTDIR)$(2)')
# put_as MODE, PATH, FILE
put_as = install -D -m $(1) $(3) '$(DESTDIR)$(2)'
# put_edited SED_SCRIPT, PATH, FILE: what depends on the prefix is never kept in $(BUILD).
put_edited = $(call put_as,644,$(2),$(3)) && sed -i '$(1)' '$(DESTDIR)$(2)'

README_EDITS = s|](Documentation/|](|g
UNIT_EDITS = s|=/usr\(/local\)\?/bin/trace-cmd|=$(bindir)/trace-cmd|
PC_EDITS = s|@prefix@|$(prefix)|; s|@libdir@|$(libdir)|; s|@includedir@|$(includedir)|; \
	s|@version@|$(VERSION)|; s|@api_version@|$(API_VERSION)|; \
	s|@private_libs@|$(strip $(ALL_LIBS)) -pthread|

.PHONY: install install-command install-library install-python install-man install-doc

install: install-command install-library install-man install-doc \
	$(if $(filter 1,$(WITH_PYTHON)),install-python)

install-command: $(TRACE_CMD)
	$(Q)$(call put,755,$(bindir),$(TRACE_CMD))
	$(Q)$(foreach unit,$(UNITS_TO_INSTALL), \
		$(call put_edited,$(UNIT_EDITS),$(unitdir)/$(notdir $(unit)),$(unit)) &&) :
	$(Q)$(call put_as,644,$(datadir)/bash-completion/completions/trace-cmd,cmd/cli/completion.bash)
	$(Q)$(call put_as,644,$(zshdir)/_trace-cmd,cmd/cli/completion.zsh)

install-library: $(SHARED_LIB) $(STATIC_LIB)
	$(Q)$(call put_as,755,$(libdir)/libtracecmd.so.$(API_VERSION),$(SHARED_LIB))
	$(Q)ln -sf libtracecmd.so.$(API_VERSION) '$(DESTDIR)$(libdir)/libtracecmd.so.1'
	$(Q)ln -sf libtracecmd.so.1 '$(DESTDIR)$(libdir)/libtracecmd.so'
	$(Q)$(call put,644,$(libdir),$(STATIC_LIB))
	$(Q)$(call put_edited,$(PC_EDITS),$(libdir)/pkgconfig/libtracecmd.pc,packaging/libtracecmd.pc.in)
	$(Q)$(call put,644,$(includedir)/tracereel,$(wildcard lib/tracecmd/include/tracereel/*.h))
	$(Q)$(call put,644,$(includedir)/trace-cmd,lib/tracecmd/include/trace-cmd/trace-cmd.h)

install-python: python
	$(Q)$(call put,644,$(pythondir)/tracecmd,$(PYTHON_SOURCES) $(PYTHON_EXTENSION))

install-man: $(if $(HAVE_MD2MAN),$(MAN_PAGES))
	$(if $(HAVE_MD2MAN),,@echo 'Without go-md2man, the manual is installed only as Markdown.' >&2)
	$(Q)$(foreach section,1 3 5,$(or $(call put,644,$(mandir)/man$(section),$(filter %.$(section),$^)),:) &&) :

install-doc:
	$(Q)$(call put,644,$(docdir),LICENSE)
	$(Q)$(call put_edited,$(README_EDITS),$(docdir)/CHANGELOG.md,CHANGELOG.md)
	$(Q)$(call put_edited,$(README_EDITS),$(docdir)/README.md,README.md)
	$(Q)cd Documentation && find . -type f ! -name '*.mk' ! -name '*.pyc' | while read -r file; do \
		install -D -m "$$([ -x "$$file" ] && echo 755 || echo 644)" "$$file" \
			'$(abspath $(DESTDIR)$(docdir))'/"$$file" || exit; done
