// SPDX-License-Identifier: MIT
/*
 * Calls getppid from inner_call, under outer_call, with frame pointers throughout.
 *
 *	nested_calls		at once
 *	nested_calls fork	in a child that does not exec
 *	nested_calls wait	after a byte, or the end, of standard input
 */
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Asking for the frame's address makes the compiler keep a frame pointer. */
#define KEEP_FRAME() __asm__ volatile("" : : "r"(__builtin_frame_address(0)) : "memory")

static __attribute__((noinline)) void inner_call(void)
{
	KEEP_FRAME();
	syscall(SYS_getppid);
	KEEP_FRAME();
}

static __attribute__((noinline)) void outer_call(void)
{
	KEEP_FRAME();
	inner_call();
	KEEP_FRAME();
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	char byte;

	if (!strcmp(mode, "fork") && fork() != 0)
		return wait(NULL) < 0;
	if (!strcmp(mode, "wait") && read(STDIN_FILENO, &byte, 1) < 0)
		return 1;
	outer_call();
	return 0;
}
