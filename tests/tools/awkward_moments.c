/*
 * Reads soft0's files before any constructor, in a signal handler, and from threads while another
 * forks as often as the argument says. Prints what it found.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEVICE "/sys/class/infiniband/soft0"

static int early_root, early_error;
static char in_handler[64];

static void early(void)
{
	struct stat status;

	early_root = !stat("/", &status) && S_ISDIR(status.st_mode);
	early_error = access("/dev/infiniband/absent", F_OK) ? errno : 0;
}

__attribute__((section(".preinit_array"), used)) static void (*const run_early)(void) = early;

static void handler(int number)
{
	int directory = open(DEVICE, O_RDONLY), fd = openat(directory, "node_guid", O_RDONLY);

	(void)number;
	if (read(fd, in_handler, sizeof(in_handler) - 1) < 0)
		*in_handler = '\0';
	close(fd);
	close(directory);
}

static int lists_lid(void)
{
	DIR *stream = opendir(DEVICE "/ports/1");
	struct dirent *entry;
	int count = 0;

	while (stream && (entry = readdir(stream)))
		count += !strcmp(entry->d_name, "lid");
	return stream && !closedir(stream) && count == 1;
}

static void *list_often(void *good)
{
	for (int i = 0; i < 200; i++)
		*(int *)good += lists_lid();
	return NULL;
}

int main(int argc, char **argv)
{
	long forks = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	int good[4] = { 0 }, children = 0, status;
	pthread_t threads[4];

	printf("early: %d %s\n", early_root, strerrorname_np(early_error));
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	printf("handler: %s", in_handler);
	fflush(stdout);

	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, list_often, &good[i]);
	for (int i = 0; i < forks; i++) {
		if (!fork())
			_exit(!lists_lid());
	}
	while (wait(&status) > 0)
		children += !status;
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	printf("threads: %d\nchildren: %d\n", good[0] + good[1] + good[2] + good[3], children);
	return 0;
}
