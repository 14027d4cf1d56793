# The Tokio program that the tests trace, built offline from the distribution's crates.

CARGO ?= cargo
CARGO_REGISTRY ?= /usr/share/cargo/registry
TOKIO_SOURCES := $(wildcard tests/programs/tokio_app/*)
TOKIO_WORKSPACE := $(BUILD)/tokio

# Without these the Tokio tests skip, and say why.
ifneq ($(and $(shell command -v $(CARGO)),$(wildcard $(CARGO_REGISTRY)/tokio-1.*)),)
TEST_PROGRAMS += $(BUILD)/tests/tokio_app
endif

# Cargo writes a lock file beside the manifest, so it works on a copy.
$(BUILD)/tests/tokio_app: $(TOKIO_SOURCES)
	@mkdir -p $(@D) $(TOKIO_WORKSPACE)
	@cp $^ $(TOKIO_WORKSPACE)
	$(call quiet,CARGO)cd $(TOKIO_WORKSPACE) && RUSTFLAGS='--cap-lints allow' $(CARGO) build \
		--quiet --offline --release --target-dir target \
		--config 'source.crates-io.replace-with="packaged"' \
		--config 'source.packaged.directory="$(CARGO_REGISTRY)"'
	@cp $(TOKIO_WORKSPACE)/target/release/tokio_app $@
