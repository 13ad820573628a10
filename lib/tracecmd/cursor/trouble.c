// SPDX-License-Identifier: MIT
#include "cursor/trouble.h"

#include <inttypes.h>

#define MAX_DAMAGE_LINES 20

void trouble_add(struct trouble *trouble, const struct tcmd_observer *observer,
		 struct tcmd_error *err)
{
	if (!err)
		return;
	if (tcmd_error_kind(err) != TCMD_ERROR_CORRUPT) {
		trouble->failure = error_first(trouble->failure, err);
		return;
	}
	if (trouble->damage && trouble->damage_count < MAX_DAMAGE_LINES)
		notice_warning(observer, "%s", tcmd_error_message(trouble->damage));
	tcmd_error_destroy(trouble->damage);
	trouble->damage = err;
	trouble->damage_count++;
}

struct tcmd_error *trouble_error(const struct trouble *trouble)
{
	if (trouble->failure || trouble->damage_count <= MAX_DAMAGE_LINES)
		return tcmd_error_copy(trouble->failure ?: trouble->damage);
	return error_new(CORRUPT, "%s; 'trace-cmd verify' lists all %" PRIu64 " damaged places",
			 tcmd_error_message(trouble->damage), trouble->damage_count);
}

void trouble_deinit(struct trouble *trouble)
{
	tcmd_error_destroy(trouble->failure);
	tcmd_error_destroy(trouble->damage);
}
