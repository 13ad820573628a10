// SPDX-License-Identifier: MIT
/* Noting the damage that is met while a file is opened. */
#include "trace-dat/read/loader.h"

#include "base/cleanup.h"

#define MAX_DAMAGE_LINES 200

struct tcmd_error *dat_absorb(struct dat_loader *loader, struct tcmd_error *err)
{
	if (!err || (tcmd_error_kind(err) != TCMD_ERROR_CORRUPT &&
		     tcmd_error_kind(err) != TCMD_ERROR_LIMIT))
		return err;

	cleanup_error struct tcmd_error *absorbed = err;

	if (loader->damage.count == MAX_DAMAGE_LINES) {
		loader->unlisted_damage++;
		return NULL;
	}

	char *line = strdup(tcmd_error_message(absorbed));

	if (line && vec_push(&loader->damage, line))
		return NULL;
	free(line);
	return error_nomem();
}

bool dat_expect(struct dat_loader *loader, uint64_t offset, uint64_t bytes)
{
	bool has = dat_file_has(loader->file, offset, bytes);

	loader->cut |= !has;
	return has;
}
