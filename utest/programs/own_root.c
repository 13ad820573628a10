// SPDX-License-Identifier: MIT
/*
 * own_root COMMAND [ARG]...: run it in a new mount namespace whose true root is
 * the present one. A guest's programs run under chroot, which bars user namespaces.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stddef.h>
#include <sys/mount.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "give a command");
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		err(1, "make a mount namespace");

	int root = open("/", O_PATH | O_CLOEXEC), here = open(".", O_PATH | O_CLOEXEC);

	if (setns(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC), CLONE_NEWNS) || fchdir(root) ||
	    mount(".", "/", NULL, MS_MOVE, NULL) || chroot(".") || fchdir(here))
		err(1, "move the root");
	execvp(argv[1], argv + 1);
	err(127, "%s", argv[1]);
}
