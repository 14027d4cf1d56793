# The probes, and the skeleton that embeds them in the program.

BPFTOOL ?= $(firstword $(wildcard /usr/lib/linux-tools/*/bpftool /usr/sbin/bpftool) bpftool)
BPF_ARCH := $(if $(filter aarch64,$(ARCH)),arm64,x86)
BPF_CFLAGS = -target bpf -mcpu=v3 -std=gnu11 -ffreestanding -O2 -g $(WARNINGS) \
	-Wno-unused-parameter -D__TARGET_ARCH_$(BPF_ARCH) -iquote bpf -iquote user -iquote . \
	-idirafter /usr/include/$(ARCH)-linux-gnu

GENERATED += $(BUILD)/generated/probes.skel.h

$(BUILD)/bpf/probes.o: bpf/probes.bpf.c
$(BUILD)/bpf/empty.o: tools/bench/empty.bpf.c
$(BUILD)/bpf/probes.o $(BUILD)/bpf/empty.o:
	@mkdir -p $(@D)
	$(call quiet,BPF)$(CLANG) $(BPF_CFLAGS) -fdebug-prefix-map=$(CURDIR)=. -MMD -MP -c -o $@ \
		$(filter %.bpf.c,$^)

# Linking drops the DWARF and keeps the BTF.
$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.o
	@mkdir -p $(@D)
	@$(BPFTOOL) gen object $(BUILD)/bpf/$*.linked.o $<
	$(call quiet,SKEL)$(BPFTOOL) gen skeleton $(BUILD)/bpf/$*.linked.o name $* > $@

# The compiler leaves generated headers, as system ones, out of the dependencies that it writes.
$(BUILD)/obj/user/capture/loader.o $(BUILD)/asan/user/capture/loader.o: \
	$(BUILD)/generated/probes.skel.h
