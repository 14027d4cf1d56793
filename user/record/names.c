#include "record/names.h"

void keep_name(GStringChunk *names, const char **name)
{
	if (!*name)
		return;

	g_autofree char *valid = g_utf8_make_valid(*name, -1);

	*name = g_string_chunk_insert_const(names, valid);
}

void keep_party(GStringChunk *names, struct party *party)
{
	keep_name(names, &party->task_name);
	keep_name(names, &party->thread_name);
}

void keep_lock_wait(GStringChunk *names, struct lock_wait *wait)
{
	keep_name(names, &wait->lock);
	keep_party(names, &wait->owner);
	keep_party(names, &wait->next);
}
