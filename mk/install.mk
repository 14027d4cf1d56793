# make install    under PREFIX, staged in DESTDIR if that is set
# make uninstall  removes the same files
# make deb        builds a Debian package in $(BUILD)
#
# There is no LIBDIR: the program finds the tag library in ../lib, as it does in the build folder.

PREFIX ?= /usr/local
ROOT = $(DESTDIR)$(PREFIX)
LIBRARIES := pinsnoop-tag pinsnoop-fiber

# What goes in each folder under the prefix.
INSTALL_FOLDERS := bin lib lib/pkgconfig include share/man/man1 share/bash-completion/completions \
	share/doc/pinsnoop share/doc/pinsnoop/docs
install/bin := $(BUILD)/bin/pinsnoop
install/lib := $(foreach suffix,a so.1,$(LIBRARIES:%=$(BUILD)/lib/lib%.$(suffix)))
install/lib/pkgconfig := $(LIBRARIES:%=$(BUILD)/packaging/%.pc)
install/include := $(wildcard user/tag/pinsnoop_*.h user/fiber/pinsnoop_*.h)
install/share/man/man1 := $(BUILD)/packaging/pinsnoop.1
install/share/bash-completion/completions := packaging/completions/pinsnoop
install/share/doc/pinsnoop := $(wildcard README.md LICENSE)
install/share/doc/pinsnoop/docs := $(wildcard docs/*.*)

# So that `make && sudo make install` builds nothing as root.
PRODUCTS += $(install/share/man/man1) $(install/lib/pkgconfig)

$(BUILD)/packaging/pinsnoop.1: packaging/make-manual $(BUILD)/bin/pinsnoop packaging/pinsnoop.1.in
	@mkdir -p $(@D)
	$(call quiet,MAN)$(word 1,$^) $(word 2,$^) $(word 3,$^) >$@

$(BUILD)/packaging/%.pc: packaging/%.pc.in Makefile
	@mkdir -p $(@D)
	$(call quiet,PC)sed 's/@VERSION@/$(VERSION)/' $< >$@

define newline


endef

# The loader finds a library in /usr/local/lib only through its cache, which is root's to write.
UPDATE_LOADER = $(if $(DESTDIR),,if [ "$$(id -u)" = 0 ]; then /sbin/ldconfig; fi)

.PHONY: install uninstall deb
install: $(foreach folder,$(INSTALL_FOLDERS),$(install/$(folder)))
	$(foreach folder,$(INSTALL_FOLDERS),@install -D -m $(if $(filter bin,$(folder)),755,644) \
		-t "$(ROOT)/$(folder)" $(install/$(folder))$(newline))
	$(foreach name,$(LIBRARIES),@ln -sf lib$(name).so.1 "$(ROOT)/lib/lib$(name).so"$(newline))
	@sed -i 's|@PREFIX@|$(PREFIX)|' $(LIBRARIES:%="$(ROOT)/lib/pkgconfig/%.pc")
	@$(UPDATE_LOADER)
	@echo "Installed pinsnoop $(VERSION) under $(ROOT)"

uninstall:
	@rm -f $(LIBRARIES:%="$(ROOT)/lib/lib%.so") $(foreach folder,$(INSTALL_FOLDERS), \
		$(patsubst %,"$(ROOT)/$(folder)/%",$(notdir $(install/$(folder)))))
	@rm -rf "$(ROOT)/share/doc/pinsnoop"
	@$(UPDATE_LOADER)
	@echo "Removed pinsnoop from $(ROOT)"

DEB_STAGE := $(BUILD)/packaging/deb

deb: $(foreach folder,$(INSTALL_FOLDERS),$(install/$(folder)))
	@rm -rf $(DEB_STAGE)
	@umask 022 && $(MAKE) install PREFIX=/usr DESTDIR=$(DEB_STAGE)/debian/pinsnoop >/dev/null
	@packaging/make-deb $(DEB_STAGE) $(VERSION) $(BUILD)
