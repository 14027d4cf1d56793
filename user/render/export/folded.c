#include "render/export/folded.h"

#include <inttypes.h>
#include <string.h>

#include "base/duration.h"
#include "base/text.h"
#include "render/wording/describe.h"
#include "trace/names.h"

/* The format has no escapes, so a semicolon in a name becomes a colon. Frees @name. */
static void append_name(GString *path, char *name)
{
	if (!name)
		return;

	g_autofree char *safe = text_safe(name);

	g_string_append(path, g_strdelimit(safe, ";", ':'));
	g_string_append_c(path, ';');
	g_free(name);
}

static char *path_of(const struct profile_entry *entry)
{
	GString *path = g_string_new(NULL);

	append_name(path, describe_missing_frames(entry->stack));
	for (unsigned i = entry->stack->frame_count; i-- > 0;)
		append_name(path, describe_function(entry->stack->frames[i]));
	g_string_append_printf(path, "[%s]", reason_names[entry->site->key.reason]);
	return g_string_free(path, false);
}

static int compare_paths(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
	return strcmp(a, b);
}

static gboolean print_line(void *path, void *total_ns, void *file)
{
	fprintf(file, "%s %" PRIu64 "\n", (char *)path,
		(*(uint64_t *)total_ns + MICROSECOND / 2) / MICROSECOND);
	return ferror(file);
}

void render_folded(FILE *file, struct profile *profile)
{
	/* Stacks that differ only in their line numbers or locks share a path. */
	g_autoptr(GTree) totals = g_tree_new_full(compare_paths, NULL, g_free, g_free);
	const GPtrArray *entries = profile_entries(profile);

	list_for_each(struct profile_entry, entry, entries) {
		g_autofree char *path = path_of(entry);
		uint64_t *total_ns = g_tree_lookup(totals, path);

		if (!total_ns) {
			total_ns = g_new0(uint64_t, 1);
			g_tree_insert(totals, g_steal_pointer(&path), total_ns);
		}
		*total_ns += entry->total_ns;
	}
	g_tree_foreach(totals, print_line, file);
}
