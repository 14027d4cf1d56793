/*
 * glibc has the first 32 keys in its thread descriptor, and points to blocks of the rest. musl
 * points to one array of them all. Neither layout is an ABI, so the place is searched for.
 *
 * Under musl, the keys and HotSpot's own thread-local copy also lie just past the descriptor and
 * the stack. Their distance from those changes when a library with thread-local data is loaded, so
 * a way that held for the first threads would misread later ones. Only the array itself will do.
 */
#include "runtimes/hotspot/vm/thread_key.h"

#include "bpf/glibc.h"
#include "bpf/musl.h"

/* The oldest thread can be the process's first, whose keys musl keeps elsewhere. */
#define THREADS_SEARCHED 2

/* Which of the @count words at @address is @wanted, counting from 1; 0 if none is. */
static int place_of(const struct vm *vm, uint64_t address, size_t count, uint64_t wanted)
{
	uint64_t words[GLIBC_DESCRIPTOR_WORDS];

	count = target_read_some(vm->target, address, words, count * 8) / 8;
	for (size_t i = 0; i < count; i++) {
		if (words[i] == wanted)
			return (int)i + 1;
	}
	return 0;
}

/* Whether the inspector would find this JavaThread from its thread pointer. */
static bool leads_to(const struct vm *vm, const struct java_thread *thread)
{
	uint64_t found = vm_word(vm, thread->tls + vm->layout.tls_slot);

	if (vm->layout.tls_index)
		found = vm_word(vm, hotspot_key_address(&vm->layout, found));
	return found == thread->address;
}

static bool find_in_descriptor(struct vm *vm, const GArray *threads, const struct java_thread *from)
{
	int place =
		place_of(vm, from->tls - vm->pthread_below, GLIBC_DESCRIPTOR_WORDS, from->address);

	vm->layout.tls_slot = 8 * (place - 1) - vm->pthread_below;
	vm->layout.tls_index = 0;
	return place && threads_mostly(vm, threads, leads_to);
}

static bool find_in_array(struct vm *vm, const GArray *threads, const struct java_thread *from)
{
	int slots = vm->layout.musl ? MUSL_DESCRIPTOR_WORDS : GLIBC_DESCRIPTOR_WORDS;
	unsigned words = vm->layout.musl ? MUSL_KEY_WORDS : GLIBC_KEY_BLOCK_WORDS;

	for (int i = 1; i < slots; i++) {
		int slot = 8 * i - vm->pthread_below;
		uint64_t keys = vm_word(vm, from->tls + slot);

		if (vm->layout.musl && (keys + words * sizeof(uint64_t)) % SAMPLE_PAGE_SIZE)
			continue;
		vm->layout.tls_slot = slot;
		vm->layout.tls_index = place_of(vm, keys, words, from->address);
		if (vm->layout.tls_index && threads_mostly(vm, threads, leads_to))
			return true;
	}
	return false;
}

bool thread_key_find(struct vm *vm, const GArray *threads)
{
	for (unsigned i = 0; i < MIN(threads->len, THREADS_SEARCHED); i++) {
		const struct java_thread *from = &g_array_index(threads, struct java_thread, i);

		if ((!vm->layout.musl && find_in_descriptor(vm, threads, from)) ||
		    find_in_array(vm, threads, from))
			return true;
	}
	return false;
}
