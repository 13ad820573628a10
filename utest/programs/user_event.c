/* SPDX-License-Identifier: MIT */
/*
 * user_event: registers the user event "order" and says so. On SIGUSR1 it writes the event
 * three times with known values, if it is enabled, and ends, which takes the event away.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "base/util.h"

/* From linux/user_events.h, which systems older than Linux 6.4 lack. */
struct registration {
	uint32_t size;
	uint8_t enable_bit;
	uint8_t enable_size;
	uint16_t flags;
	uint64_t enable_address;
	uint64_t definition;
	uint32_t write_index;
} __attribute__((packed));

#define REGISTER _IOWR('*', 0, struct registration *)

#define DEFINITION \
	"order u32 count; s64 change; char[8] code; struct point where 4; __rel_loc char[] note"
#define NOTE "two words"

struct order {
	uint32_t count;
	int64_t change;
	char code[8];
	uint8_t where[4];
	uint32_t note_location;
	char note[sizeof(NOTE)];
} __attribute__((packed));

int main(void)
{
	static volatile uint32_t enabled;
	struct registration event = {
		.size = sizeof(event),
		.enable_size = sizeof(enabled),
		.enable_address = (uintptr_t)&enabled,
		.definition = (uintptr_t)DEFINITION,
	};
	int fd = open("/sys/kernel/tracing/user_events_data", O_RDWR | O_CLOEXEC);
	sigset_t set;
	int number;

	if (fd < 0 || ioctl(fd, REGISTER, &event)) {
		perror("user_events_data");
		return 1;
	}
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	puts("registered");
	fflush(stdout);
	sigwait(&set, &number);
	for (uint32_t i = 0; i < 3 && enabled; i++) {
		uint32_t index = event.write_index;
		struct order order = {
			i, -5000000000 * i, "abc", { 1, 2, 3, 4 }, sizeof(NOTE) << 16, NOTE
		};
		struct iovec parts[] = { { &index, sizeof(index) }, { &order, sizeof(order) } };

		if (writev(fd, parts, ARRAY_SIZE(parts)) < 0) {
			perror("writev");
			return 1;
		}
	}
	return 0;
}
