#include "runtimes/hotspot/description.h"

#include "runtimes/hotspot/layout.h"

#define VERSION_CLASS "java.lang.VersionProps"

static const char *const common_remedies[REASON_COUNT] = {
	[REASON_CLASS_INIT] =
		"Load and initialize the class at start-up, on a platform thread, or move the blocking work out of its static initializer.",
	[REASON_FILE_IO] =
		"File calls hold the carrier on every JDK: hand slow ones to a pool of platform threads and wait for the result.",
	[REASON_NATIVE] =
		"No JDK unmounts a virtual thread under a native frame: 24 ended pinning by monitors only.",
	[REASON_CRITICAL_SECTION] =
		"Block before or after the section that Continuation.pin() guards; if that section is the JDK's own, look for contention on its lock.",
	[REASON_CPU] =
		"The scheduler never preempts a virtual thread: run long computations on a pool of platform threads, or call Thread.yield() in the loop.",
};

static const char *const monitor_remedies[REASON_COUNT] = {
	[REASON_MONITOR] =
		"Block outside synchronized, replace it with a ReentrantLock, or move to JDK 24 or later, where monitors no longer pin.",
	[REASON_MONITOR_ENTER] =
		"Shorten what the owner does under the monitor, replace it with a ReentrantLock, or move to JDK 24 or later, where waiting for a monitor frees the carrier.",
	[REASON_MONITOR_WAIT] =
		"Replace Object.wait with a Condition of a ReentrantLock, or move to JDK 24 or later, where a wait frees the carrier.",
};

static const char legacy_locking_remedy[] =
	"Drop -XX:LockingMode=1: with the default locking this JDK does not pin on monitors.";
static const char native_locking_remedy[] =
	"This JDK pins on a monitor only where JNI or the VM takes it: take it in Java code instead.";

static char *read_text(const struct vm *vm, const struct tables *tables, const char *name)
{
	char text[256];

	if (!target_read_string(vm->context.target, vm_word(vm, tables_get(tables, name)), text,
				sizeof(text)))
		return NULL;
	return g_strdup(text);
}

const char *description_name(const struct vm *vm, const struct tables *tables)
{
	g_autofree char *release = read_text(vm, tables, "Abstract_VM_Version::_s_vm_release");
	g_autofree char *info =
		read_text(vm, tables, "Abstract_VM_Version::_s_internal_vm_info_string");
	g_autofree char *name = NULL;
	const char *version = release ?: "(unknown version)";

	/* Up to JDK 8 the VM had a version of its own, such as 25.392. */
	if (info && strstr(info, "JRE (1."))
		version = strstr(info, "JRE (1.") + strlen("JRE (");
	name = g_strdup_printf("%s %.*s",
			       info && !g_str_has_prefix(info, "OpenJDK") ? "Java" : "OpenJDK",
			       (int)strcspn(version, "+-"), version);
	return catalog_string(vm->context.catalog, name);
}

static const char *collector_name(const struct vm *vm, const struct tables *tables)
{
	static const char *const collectors[] = { "G1", "Parallel", "Serial", "Shenandoah",
						  "Epsilon" };

	if (vm->layout.bad_mask)
		return vm->layout.traits & HOTSPOT_SHIFTED_OOPS ? "generational ZGC" : "ZGC";
	for (size_t i = 0; i < G_N_ELEMENTS(collectors); i++) {
		g_autofree char *flag = g_strconcat("Use", collectors[i], "GC", NULL);

		if (layout_flag(vm, tables, flag))
			return collectors[i];
	}
	return "unknown collector";
}

static const char *describe_build(struct vm *vm, const struct tables *tables)
{
	g_autofree char *vendor = heap_string(vm, heap_static(vm, VERSION_CLASS, "VENDOR"));
	g_autofree char *release = read_text(vm, tables, "Abstract_VM_Version::_s_vm_release");
	g_autofree char *build = g_strdup_printf(
		"%s, build %s, %s%s%s",
		vendor && strcmp(vendor, "N/A") != 0 ? vendor : "unnamed vendor",
		release ?: "unknown", collector_name(vm, tables),
		vm->layout.traits & HOTSPOT_NARROW_OOPS ? ", compressed oops" : "",
		vm->layout.traits & HOTSPOT_COMPACT_HEADERS ? ", compact headers" : "");

	return catalog_string(vm->context.catalog, build);
}

void description_fill(struct vm *vm, const struct tables *tables)
{
	struct process_event *description = &vm->runtime.description;
	bool legacy = (uint64_t)vm_int(vm, tables_get(tables, "-XX:LockingMode")) ==
		      tables_get(tables, "LM_LEGACY");

	description->runtime = description_name(vm, tables);
	description->build = describe_build(vm, tables);
	description->has_tasks = true;
	for (int reason = 0; reason < REASON_COUNT; reason++) {
		const char *remedy = monitor_remedies[reason];

		if (remedy && vm->version >= 24)
			remedy = legacy ? legacy_locking_remedy : native_locking_remedy;
		description->remedies[reason] = remedy ?: common_remedies[reason];
	}
}
