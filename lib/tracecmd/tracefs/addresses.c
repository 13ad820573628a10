// SPDX-License-Identifier: MIT
#include "tracefs/addresses.h"

#include "tracefs/change.h"

size_t addresses_show(struct journal *journal)
{
	size_t before = journal_length(journal);

	/* After a refusal they stay hidden, which whoever reads them will see. */
	if (ftrace_value_is(KPTR_RESTRICT_SYSCTL, "2"))
		tcmd_error_destroy(change_value(journal, KPTR_RESTRICT_SYSCTL, "1"));
	return before;
}

struct tcmd_error *addresses_open(struct journal *journal, const char *path, int *ret_fd)
{
	size_t before = addresses_show(journal);
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct tcmd_error *err = fd < 0 ? error_from_errno(errno, "%s", path) : NULL;

	TRY(error_first(err, journal_undo(journal, before)));
	*ret_fd = take_fd(fd);
	return NULL;
}
