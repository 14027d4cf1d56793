/*
 * The pieces that the HTML page's data is built from. The page must stay small whatever a trace
 * holds, so each list has a budget in bytes. It is filled with its most important items first, and
 * the page says how many did not fit. Frames are shared by index, and charged to the list that
 * first needs them.
 */
#pragma once

#include "render/json/json.h"

#define KILOBYTE ((size_t)1000)
#define TABLE_BUDGET (100 * KILOBYTE) /* for a list that has no budget of its own */
#define PAGE_MAX_FRAMES 256

struct page_data {
	size_t bytes; /* charged so far */
	json_t *frames;
	GHashTable *frame_indexes; /* by the frame's id */
};

/* Builds an object a field at a time, which reads better than one long json_pack(). */
#define SET(object, key, value) json_object_set_new(object, key, value)

/* Compact JSON that cannot end a script element. The caller frees it. */
char *page_data_dump(const json_t *value);
size_t page_data_size(const json_t *value);

/* Appends @item to @list, which then owns it. Returns its size. */
size_t page_data_charge(struct page_data *page, json_t *list, json_t *item);

/* An index into the page's frames, or -1 for NULL; a list of those; and a stack with its locks. */
int page_data_frame(struct page_data *page, const struct frame *frame);
json_t *page_data_frames(struct page_data *page, const struct stack *stack);
json_t *page_data_stack(struct page_data *page, const struct stack *stack);

/* Text with its control characters spelled out, and cut if it is too long. NULL gives null. */
json_t *name_json(const char *text);
json_t *sentence_json(const char *text);
json_t *owned_sentence_json(char *text); /* frees @text */

/* A table from keys to indexes. A key that is not in it has the index -1. */
static inline int index_in(GHashTable *table, const void *key)
{
	return GPOINTER_TO_INT(g_hash_table_lookup(table, key)) - 1;
}

static inline void index_last(GHashTable *table, const void *key, const json_t *list)
{
	g_hash_table_insert(table, (void *)key, GINT_TO_POINTER(json_array_size(list)));
}
