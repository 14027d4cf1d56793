#include "render/markdown.h"

#include <string.h>

/* An underscore inside a word is no markup, and C names are full of them. */
static bool is_markup(const char *text, const char *at)
{
	if (*at == '_')
		return at == text || !g_ascii_isalnum(at[-1]) || !g_ascii_isalnum(at[1]);
	return strchr("\\`*[]|~$#@", *at) || g_str_has_prefix(at, "://");
}

void markdown_print(FILE *file, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);

	g_autofree char *safe = text_safe(text);

	for (const char *at = safe; *at; at++) {
		if (*at == '<' || *at == '>' || *at == '&')
			fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", file);
		else
			fprintf(file, "%s%c", is_markup(safe, at) ? "\\" : "", *at);
	}
}

void markdown_list(FILE *file, const char *prefix, const GPtrArray *sentences)
{
	for (unsigned i = 0; i < sentences->len; i++) {
		fprintf(file, "- %s", prefix);
		markdown_print(file, "%s", (const char *)sentences->pdata[i]);
		fputc('\n', file);
	}
}

void markdown_code(FILE *file, struct scratch_page *scratch)
{
	g_autofree char *text = scratch_page_close(scratch);
	size_t longest = 2;

	/* Only a fence longer than any run of backticks inside it is safe. */
	for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
		longest = MAX(longest, strspn(at, "`"));

	g_autofree char *fence = g_strnfill(longest + 1, '`');

	if (*text)
		fprintf(file, "\n%stext\n%s%s\n", fence, text + strspn(text, "\n"), fence);
}
