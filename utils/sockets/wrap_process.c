/* No other process can use our rsockets, so all go back to TCP before one inherits the sockets. */
#include <alloca.h>
#include <pty.h>
#include <sched.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "utils/sockets/service.h"
#include "utils/sockets/wrap.h"

/* Other fork handlers run in the child before ours, and close descriptors. */
static __thread bool forking;

static void before_fork(void)
{
	forking = true;
}

static void after_fork_in_parent(void)
{
	forking = false;
}

static void after_fork_in_child(void)
{
	table_forget_parent();
	service_forget_parent();
	waker_forget_parent();
	forking = false;
}

/* The handover cannot be a fork handler: librdmacm's run first, and hold its locks. */
__attribute__((constructor)) static void register_fork_handlers(void)
{
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static void before_child(void)
{
	handover_all("the program is starting a child");
}

bool process_is_borrowed(void)
{
	if (table_is_ours())
		return false;
	if (!forking)
		before_child();
	return true;
}

static void before_exec(void)
{
	if (!process_is_borrowed())
		handover_all_and_closed("the program is calling exec");
}

#define WRAP_AFTER(first, type, name, parameters, arguments)                                       \
	WRAP(type, name, UNPACK parameters)                                                        \
	{                                                                                          \
		first();                                                                           \
		return NEXT(name)(UNPACK arguments);                                               \
	}
#define UNPACK(...) __VA_ARGS__

/* clang-format off */
WRAP_AFTER(before_child, pid_t, fork, (void), ())
WRAP_AFTER(before_child, pid_t, _Fork, (void), ())
WRAP_AFTER(before_child, int, system, (const char *command), (command))
WRAP_AFTER(before_child, FILE *, popen, (const char *command, const char *mode), (command, mode))
WRAP_AFTER(before_child, int, forkpty,
	   (int *master, char *name, const struct termios *modes, const struct winsize *size),
	   (master, name, modes, size))
WRAP_AFTER(before_child, int, posix_spawn,
	   (pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
	    const posix_spawnattr_t *attributes, char *const *argv, char *const *envp),
	   (pid, path, actions, attributes, argv, envp))
WRAP_AFTER(before_child, int, posix_spawnp,
	   (pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
	    const posix_spawnattr_t *attributes, char *const *argv, char *const *envp),
	   (pid, file, actions, attributes, argv, envp))

/* The parent of daemon() exits unseen. */
WRAP_AFTER(before_exec, int, daemon, (int stay, int keep_streams), (stay, keep_streams))
WRAP_AFTER(before_exec, int, execv, (const char *path, char *const *argv), (path, argv))
WRAP_AFTER(before_exec, int, execvp, (const char *file, char *const *argv), (file, argv))
WRAP_AFTER(before_exec, int, execve, (const char *path, char *const *argv, char *const *envp),
	   (path, argv, envp))
WRAP_AFTER(before_exec, int, execvpe, (const char *file, char *const *argv, char *const *envp),
	   (file, argv, envp))
WRAP_AFTER(before_exec, int, fexecve, (int fd, char *const *argv, char *const *envp),
	   (fd, argv, envp))
WRAP_AFTER(before_exec, int, execveat,
	   (int directory, const char *path, char *const *argv, char *const *envp, int flags),
	   (directory, path, argv, envp, flags))

WRAP_AFTER(handover_at_exit, int, _exit, (int status), (status))
WRAP_AFTER(handover_at_exit, int, _Exit, (int status), (status))
WRAP_AFTER(handover_at_exit, int, quick_exit, (int status), (status))
/* clang-format on */

WRAP(int, clone, int (*function)(void *), void *stack, int flags, void *argument, pid_t *parent_id,
     void *storage, pid_t *child_id)
{
	if (!(flags & CLONE_THREAD))
		before_child();
	return NEXT(clone)(function, stack, flags, argument, parent_id, storage, child_id);
}

/* The environment follows the words if `has_environment`. */
static int exec_list(__typeof__(&wrap_execve) exec, const char *file, const char *first,
		     va_list list, bool has_environment)
{
	size_t count = 0;
	va_list copy;
	char **argv;

	va_copy(copy, list);
	for (const char *word = first; word; word = va_arg(copy, char *))
		count++;
	va_end(copy);
	argv = alloca((count + 1) * sizeof(*argv));
	argv[0] = (char *)first;
	for (size_t index = 1; index <= count; index++)
		argv[index] = va_arg(list, char *);
	return exec(file, argv, has_environment ? va_arg(list, char **) : environ);
}

#define WRAP_EXEC_LIST(name, exec, has_environment)                                                \
	WRAP(int, name, const char *file, const char *first, ...)                                  \
	{                                                                                          \
		va_list list;                                                                      \
		int result;                                                                        \
                                                                                                   \
		va_start(list, first);                                                             \
		result = exec_list(exec, file, first, list, has_environment);                      \
		va_end(list);                                                                      \
		return result;                                                                     \
	}

WRAP_EXEC_LIST(execl, wrap_execve, false)
WRAP_EXEC_LIST(execle, wrap_execve, true)
WRAP_EXEC_LIST(execlp, wrap_execvpe, false)
