#include "record/names.h"

void keep_name(GStringChunk *names, const char **name)
{
	if (!*name)
		return;

	g_autofree char *valid = g_utf8_make_valid(*name, -1);

	*name = g_string_chunk_insert_const(names, valid);
}

void keep_task_ref(GStringChunk *names, struct task_ref *task_ref)
{
	keep_name(names, &task_ref->task_name);
	keep_name(names, &task_ref->thread_name);
}

void keep_lock_wait(GStringChunk *names, struct lock_wait *wait)
{
	keep_name(names, &wait->lock);
	keep_task_ref(names, &wait->owner);
	keep_task_ref(names, &wait->next);
}
