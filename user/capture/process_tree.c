#include "capture/process_tree.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "target/procfs.h"

#define AUXV_SIZE 512

struct member {
	int pid;
	int dir;
	uint64_t code_kb;
	/* The auxiliary vector holds addresses that are new with each exec. */
	char auxv[AUXV_SIZE];
};

struct process_tree {
	struct capture *capture;
	GHashTable *members;
	GHashTable *unrelated; /* pids whose parents have been read and were not members */
};

static void member_destroy(void *data)
{
	struct member *member = data;

	close_fd(&member->dir);
	g_free(member);
}

struct process_tree *process_tree_create(struct capture *capture)
{
	struct process_tree *tree = g_new0(struct process_tree, 1);

	tree->capture = capture;
	tree->members = g_hash_table_new_full(NULL, NULL, NULL, member_destroy);
	tree->unrelated = g_hash_table_new(NULL, NULL);
	return tree;
}

void process_tree_destroy(struct process_tree *tree)
{
	if (!tree)
		return;
	g_hash_table_destroy(tree->members);
	g_hash_table_destroy(tree->unrelated);
	g_free(tree);
}

void process_tree_adopt(struct process_tree *tree, int pid)
{
	struct member *member = g_new0(struct member, 1);
	g_autofree char *path = g_strdup_printf("/proc/%d", pid);

	member->pid = pid;
	member->dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	procfs_read(member->dir, member->auxv, sizeof(member->auxv), "auxv");
	g_hash_table_insert(tree->members, GINT_TO_POINTER(pid), member);
}

/* Not every kernel has /proc/PID/task/TID/children, so each new pid is asked for its parent. */
static void adopt_children(struct process_tree *tree)
{
	g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
	g_autoptr(GHashTable) known = tree->unrelated;
	char status[PROCFS_STATUS_SIZE];

	tree->unrelated = g_hash_table_new(NULL, NULL);
	for (const char *name; proc && (name = g_dir_read_name(proc));) {
		int pid = (int)strtol(name, NULL, 10), parent = 0;

		if (!pid || g_hash_table_contains(tree->members, GINT_TO_POINTER(pid)))
			continue;
		if (!g_hash_table_contains(known, GINT_TO_POINTER(pid))) {
			procfs_read(AT_FDCWD, status, sizeof(status), "/proc/%d/status", pid);
			parent = strstr(status, "\nState:\tZ")
					 ? 0
					 : (int)procfs_status_number(status, "PPid");
		}
		if (g_hash_table_contains(tree->members, GINT_TO_POINTER(parent)) &&
		    capture_may_open(tree->capture))
			process_tree_adopt(tree, pid);
		else
			g_hash_table_add(tree->unrelated, GINT_TO_POINTER(pid));
	}
}

/* Returns whether anything changed. */
static bool find_change(struct member *member, enum process_change *change_ret)
{
	char status[PROCFS_STATUS_SIZE], auxv[AUXV_SIZE] = { 0 };

	*change_ret = PROCESS_EXITED;
	if (procfs_read(member->dir, status, sizeof(status), "status") < 0 ||
	    (strstr(status, "\nState:\tZ") && procfs_status_number(status, "Threads") <= 1))
		return true;

	/* It is all zeros in the middle of an exec. */
	procfs_read(member->dir, auxv, sizeof(auxv), "auxv");
	*change_ret = PROCESS_EXECED;
	if (auxv[0] && memcmp(auxv, member->auxv, sizeof(auxv)) != 0) {
		memcpy(member->auxv, auxv, sizeof(auxv));
		member->code_kb = 0;
		return true;
	}

	uint64_t code_kb =
		procfs_status_number(status, "VmExe") + procfs_status_number(status, "VmLib");

	*change_ret = PROCESS_MAPPED;
	if (!code_kb || code_kb == member->code_kb)
		return false;
	member->code_kb = code_kb;
	return true;
}

void process_tree_scan(struct process_tree *tree,
		       void (*changed)(void *context, int pid, enum process_change change),
		       void *context)
{
	GHashTableIter iter;
	enum process_change change;

	if (tree->capture->options->follow_children)
		adopt_children(tree);
	table_for_each(struct member, member, &iter, tree->members) {
		if (!find_change(member, &change))
			continue;
		changed(context, member->pid, change);
		if (change == PROCESS_EXITED)
			g_hash_table_iter_remove(&iter);
		else if (change == PROCESS_EXECED && find_change(member, &change) &&
			 change == PROCESS_MAPPED)
			changed(context, member->pid, change);
	}
}
