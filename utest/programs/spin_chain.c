// SPDX-License-Identifier: MIT
/*
 * Burns CPU time on known call chains, and is built without frame pointers.
 *
 *	spin_chain MS		outer_work > middle_work > hot_work or warm_work, as 3 to 1
 *	spin_chain MS deep	the same below 20 levels of descend
 *	spin_chain MS huge	the same below a frame of 128 KiB
 *	spin_chain MS signal	the same in a signal handler
 *	spin_chain MS libc	compare, which qsort calls, asking the vDSO for the time
 *	spin_chain 0 garbage	calls getppid with a frame pointer that leads to data
 */
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#define FUNCTION static __attribute__((noinline, noclone))

static volatile unsigned long sink;
static long wanted_ms;

/* An emulated CPU's time also passes while its host is busy, so some rounds are always made. */
static bool has_time_left(void)
{
	static clock_t start;
	static long rounds;

	/* NOLINTNEXTLINE(bugprone-signal-handler): the signal is raised, so it interrupts nothing */
	start = start ?: clock();
	return rounds++ < wanted_ms / 8 || clock() - start < wanted_ms * (CLOCKS_PER_SEC / 1000);
}

FUNCTION void hot_work(void)
{
	for (int i = 0; i < 300000; i++)
		sink += 1;
}

FUNCTION void warm_work(void)
{
	for (int i = 0; i < 100000; i++)
		sink += 2;
}

/* The additions keep the calls before them from becoming jumps. */
FUNCTION void middle_work(void)
{
	hot_work();
	warm_work();
	sink++;
}

FUNCTION void outer_work(void)
{
	while (has_time_left())
		middle_work();
}

FUNCTION void descend(int levels)
{
	levels > 1 ? descend(levels - 1) : outer_work();
	sink++;
}

FUNCTION void huge_frame(void)
{
	volatile char room[128 << 10] = { 1 };

	outer_work();
	sink += room[0];
}

FUNCTION void handle_signal(int number)
{
	outer_work();
	sink++;
}

FUNCTION int compare(const void *a, const void *b)
{
	for (int i = 0; i < 10000; i++)
		sink += (unsigned long)time(NULL);
	return 0;
}

FUNCTION void call_with_garbage(const unsigned long *frame)
{
#ifdef __x86_64__
	long number = SYS_getppid;

	__asm__ volatile("xchg %1, %%rbp; syscall; xchg %1, %%rbp"
			 : "+a"(number)
			 : "b"(frame)
			 : "rcx", "r11", "memory");
#endif
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[2] : "";
	char items[2] = "";

	wanted_ms = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	if (!strcmp(mode, "deep"))
		descend(20);
	else if (!strcmp(mode, "huge"))
		huge_frame();
	else if (!strcmp(mode, "signal"))
		sink += signal(SIGUSR1, handle_signal) == SIG_ERR || raise(SIGUSR1);
	else if (!strcmp(mode, "garbage"))
		call_with_garbage((const unsigned long[]){ 0, (unsigned long)&sink });
	else if (strcmp(mode, "libc") != 0)
		outer_work();
	while (!strcmp(mode, "libc") && has_time_left())
		qsort(items, sizeof(items), 1, compare);
	return 0;
}
