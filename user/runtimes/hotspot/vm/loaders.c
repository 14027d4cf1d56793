#include "runtimes/hotspot/vm/loaders.h"

#include "runtimes/hotspot/vm/eras.h"

#define MAX_LOADERS 200000
#define MAX_CLASSES 200000 /* of one loader */
#define MAX_HISTORIES 16384
#define LOADERS_AT_ATTACH 4096
#define SERIALS_CHECKED 16
#define MAX_SERIAL_STEP 4096

/* The serials of two classes that the loader at some address had. */
struct history {
	uint64_t oldest, newest;
};

struct loaders {
	const struct vm *vm;
	uint64_t era;
	GHashTable *linked; /* the loaders that were in the VM's list in that era */
	GHashTable *histories;
};

/* A ClassLoaderData. */
struct loader {
	uint64_t next, classes;
	bool unloading;
};

static bool read_loader(const struct vm *vm, uint64_t address, struct loader *loader_ret)
{
	uint8_t copy[STRUCT_MAX_BYTES];

	if (!address || !target_read(vm->target, address, copy, vm->at.loader.size))
		return false;
	*loader_ret = (struct loader){
		.next = copied_word(copy, vm->at.loader.next),
		.classes = copied_word(copy, vm->at.loader_classes),
		.unloading = copy[vm->at.loader.unloading],
	};
	return true;
}

uint64_t loaders_serial(const struct vm *vm, const uint8_t *copy)
{
	uint16_t offset = vm->layout.class_serial;

	return offset ? hotspot_class_serial(copied_word(copy, offset)) : 0;
}

/* A list begins with its newest class, but a class is numbered a little before it is added. */
static bool is_serial(const struct vm *vm, uint64_t class, uint64_t offset)
{
	int64_t newer = (int64_t)hotspot_class_serial(vm_word(vm, class + offset));
	unsigned falling = 0;

	for (unsigned i = 0; i < SERIALS_CHECKED; i++) {
		int64_t serial;

		class = vm_word(vm, class + vm->at.klass.next);
		serial = (int64_t)hotspot_class_serial(vm_word(vm, class + offset));
		if (!serial || serial > INT32_MAX || serial == newer ||
		    ABS(newer - serial) > MAX_SERIAL_STEP)
			return false;
		falling += serial < newer;
		newer = serial;
	}
	return falling * 4 > SERIALS_CHECKED * 3;
}

void loaders_describe(struct vm *vm, uint64_t boot_class)
{
	struct hotspot_layout *layout = &vm->layout;
	uint64_t offset = vm->at.klass.loader + sizeof(uint64_t);
	struct loader loader = { .next = vm_word(vm, vm->at.loader.first) };

	while (offset + sizeof(uint64_t) <= vm->at.klass.size && !is_serial(vm, boot_class, offset))
		offset += sizeof(uint64_t);
	if (offset + sizeof(uint64_t) > vm->at.klass.size)
		return;
	layout->class_serial = offset;
	layout->loaders = vm->at.loader.first;
	layout->loader_classes = vm->at.loader_classes;

	uint64_t era = eras_of_classes(vm), newest = 0;

	for (int i = 0; i < LOADERS_AT_ATTACH && read_loader(vm, loader.next, &loader); i++) {
		if (loader.classes && !loader.unloading)
			newest = MAX(newest,
				     hotspot_class_serial(vm_word(vm, loader.classes + offset)));
	}
	if (same_era(era, eras_of_classes(vm)))
		vm->serial_at_attach = newest;
}

struct loaders *loaders_create(const struct vm *vm)
{
	struct loaders *loaders = g_new0(struct loaders, 1);

	loaders->vm = vm;
	loaders->linked = g_hash_table_new(NULL, NULL);
	loaders->histories = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return loaders;
}

void loaders_destroy(struct loaders *loaders)
{
	if (!loaders)
		return;
	g_hash_table_unref(loaders->linked);
	g_hash_table_unref(loaders->histories);
	g_free(loaders);
}

static bool is_linked(struct loaders *loaders, uint64_t wanted)
{
	const struct vm *vm = loaders->vm;
	uint64_t era = eras_of_classes(vm), address, mark = 0;
	struct loader loader;

	if (!same_era(era, loaders->era))
		g_hash_table_remove_all(loaders->linked);
	loaders->era = era;
	if (g_hash_table_contains(loaders->linked, (void *)wanted))
		return true;
	cache_limit(loaders->linked, MAX_LOADERS);
	address = vm_word(vm, vm->at.loader.first);
	for (unsigned i = 1; i < MAX_LOADERS && address != mark; i++, address = loader.next) {
		if (!read_loader(vm, address, &loader))
			break;
		if (!loader.unloading)
			g_hash_table_add(loaders->linked, (void *)address);
		if (address == wanted)
			return !loader.unloading;
		/* Brent's test for a cycle, which a link that was freed meanwhile can make. */
		if (!(i & (i - 1)))
			mark = address;
	}
	return false;
}

/*
 * A new loader can have the address of the dead one that @wanted belonged to. All of its classes
 * are then newer than @wanted, so the search can stop at any that is not. By the same reasoning,
 * a history is this loader's once a class turns up that is no newer than it.
 */
static bool has_class(struct loaders *loaders, uint64_t address, uint64_t wanted, uint64_t serial)
{
	const struct vm *vm = loaders->vm;
	const struct history *before = g_hash_table_lookup(loaders->histories, (void *)address);
	struct history now = { .oldest = UINT64_MAX };
	uint8_t copy[STRUCT_MAX_BYTES];
	struct loader loader;
	uint64_t class, mark = 0;

	if (!read_loader(vm, address, &loader) || loader.unloading)
		return false;
	class = loader.classes;
	for (unsigned i = 1; now.oldest > serial; i++) {
		uint64_t found;

		if (i == MAX_CLASSES || class == mark ||
		    !target_read(vm->target, class, copy, vm->at.klass.size) ||
		    copied_word(copy, vm->at.klass.loader) != address)
			return false;
		found = loaders_serial(vm, copy);
		if (class == wanted && !found)
			return true;
		if (found) {
			now.newest = MAX(now.newest, found);
			now.oldest = MIN(now.oldest, found);
			if (before && found <= before->newest)
				now.oldest = MIN(now.oldest, before->oldest);
		}
		if (!(i & (i - 1)))
			mark = class;
		class = copied_word(copy, vm->at.klass.next);
	}
	cache_limit(loaders->histories, MAX_HISTORIES);
	g_hash_table_insert(loaders->histories, (void *)address, g_memdup2(&now, sizeof(now)));
	return true;
}

bool loaders_have(struct loaders *loaders, uint64_t loader, uint64_t class, uint64_t serial)
{
	/* A walk that meets a loader just as it is freed gets lost, so there are two. */
	for (int i = 0; i < 2; i++) {
		if (is_linked(loaders, loader))
			return has_class(loaders, loader, class, serial);
	}
	return false;
}
