/* Call sites. The names come from addr2line, which knows every form of debugging information. */
#include "libibverbs/layer/site.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_FRAMES 20
#define STACK_SIZE (64 * 1024)

struct place {
	const char *address;
	/* "" for the program itself. */
	const char *module;
	uintptr_t offset;
};

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static bool starts(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static int match_module(struct dl_phdr_info *module, size_t size VB_UNUSED, void *argument)
{
	struct place *place = argument;
	uintptr_t offset = (uintptr_t)place->address - module->dlpi_addr;

	for (int i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz) {
			place->module = module->dlpi_name;
			place->offset = offset;
			return 1;
		}
	}
	return 0;
}

/* The byte before a return address belongs to the call. */
static struct place find_place(const void *return_address)
{
	struct place place = { .address = (const char *)((uintptr_t)return_address - 1) };

	dl_iterate_phdr(match_module, &place);
	return place;
}

static bool is_ours(const void *return_address)
{
	const char *path = find_place(return_address).module ?: "", *name = base_name(path);
	const char *providers = "/verbena/";

	if ((size_t)(name - path) >= strlen(providers) &&
	    starts(name - strlen(providers), providers) && !starts(name, "lib"))
		return true;
	return starts(name, "libibverbs.so") || starts(name, "librdmacm.so") ||
	       starts(name, "libmlx5.so") || starts(name, "libasan.so") ||
	       starts(name, "libtsan.so");
}

struct vb_site vb_site_by_unwinding(void)
{
	void *frames[MOST_FRAMES + VB_SITE_FRAMES] = { 0 };
	struct vb_site site;
	int saved_errno = errno;
	int count = backtrace(frames, MOST_FRAMES), first = 0;

	while (first < count - 1 && is_ours(frames[first]))
		first++;
	errno = saved_errno;
	memcpy(site.frames, frames + first, sizeof(site.frames));
	return site;
}

struct lookup {
	char *arguments[6];
	posix_spawn_file_actions_t actions;
};

/* A child that never execs sends no SIGCHLD, and the program's wait() does not see it. */
__attribute__((no_sanitize("address", "thread"))) static int go_between(void *argument)
{
	struct lookup *lookup = argument;
	char *environment[] = { NULL };
	pid_t child;

	if (!posix_spawnp(&child, "addr2line", &lookup->actions, NULL, lookup->arguments,
			  environment))
		waitpid(child, NULL, 0);
	return 0;
}

static void run_unseen(struct lookup *lookup)
{
	char *stack = malloc(STACK_SIZE);
	sigset_t all, before;
	pid_t child;

	if (!stack)
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	child = clone(go_between, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK, lookup);
	if (child > 0)
		waitpid(child, NULL, __WCLONE);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	free(stack);
}

/* Gives a line with the function and one with file:line, for each level of inlining. */
static void ask_addr2line(const struct place *place, char *answer, size_t size)
{
	char program[32], offset[32];
	struct lookup lookup = { .arguments = { (char *)"addr2line", (char *)"-Cfie",
						*place->module ? (char *)place->module : program,
						offset } };
	int output = getauxval(AT_SECURE) ? -1 : memfd_create("addr2line", MFD_CLOEXEC);
	ssize_t length;

	*answer = '\0';
	if (output < 0)
		return;
	snprintf(program, sizeof(program), "/proc/%d/exe", getpid());
	snprintf(offset, sizeof(offset), "%#zx", (size_t)place->offset);
	posix_spawn_file_actions_init(&lookup.actions);
	if (!posix_spawn_file_actions_adddup2(&lookup.actions, output, STDOUT_FILENO) &&
	    !posix_spawn_file_actions_addopen(&lookup.actions, STDERR_FILENO, "/dev/null", O_WRONLY,
					      0))
		run_unseen(&lookup);
	posix_spawn_file_actions_destroy(&lookup.actions);
	length = pread(output, answer, size - 1, 0);
	answer[vb_max(length, 0)] = '\0';
	close(output);
}

static bool has_line(const char *file)
{
	return strtol((strrchr(file, ':') ?: ":") + 1, NULL, 10) > 0;
}

static bool is_in_header(const char *function, const char *file)
{
	static const char *const inlines[] = { "ibv_post_",  "ibv_wr_",	  "ibv_create_",
					       "ibv_alloc_", "ibv_open_", "__ibv_",
					       "rdma_post_", "rdma_reg_", "verbena_cm_" };

	if (strstr(file, ".h:"))
		return strstr(file, "infiniband/") || strstr(file, "rdma/rdma_");
	/* Without lines, only its name can tell. */
	for (size_t i = 0; !has_line(file) && i < VB_ARRAY_SIZE(inlines); i++) {
		if (starts(function, inlines[i]))
			return true;
	}
	return false;
}

/* False if the address lies in the header's code and nothing else. */
static bool name_address(const void *address, char name[VB_SITE_MAX])
{
	struct place place = find_place(address);
	char answer[4096], *rest = answer, *function, *file;
	const char *module;
	bool in_header = false;

	if (!place.module) {
		snprintf(name, VB_SITE_MAX, "%p", address);
		return true;
	}
	module = *place.module ? base_name(place.module) : program_invocation_short_name;
	snprintf(name, VB_SITE_MAX, "%s+%#zx", module, (size_t)place.offset);
	ask_addr2line(&place, answer, sizeof(answer));
	while ((function = strsep(&rest, "\n")) && (file = strsep(&rest, "\n"))) {
		in_header = is_in_header(function, file);
		if (in_header)
			continue;
		*(strstr(file, " (discriminator") ?: strchr(file, '\0')) = '\0';
		if (has_line(file))
			snprintf(name, VB_SITE_MAX, "%.150s (%.100s)", function, base_name(file));
		else if (!*place.module && !starts(function, "??"))
			/* In a stripped library it would be whichever export comes before. */
			snprintf(name, VB_SITE_MAX, "%.150s (%.80s+%#zx)", function, module,
				 (size_t)place.offset);
		break;
	}
	return !in_header;
}

int vb_site_name(struct vb_site site, char name[VB_SITE_MAX])
{
	int saved_errno = errno, cancel_state, used = 1;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	while (!name_address(site.frames[used - 1], name) && used < VB_SITE_FRAMES &&
	       site.frames[used])
		used++;
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
	return used;
}
