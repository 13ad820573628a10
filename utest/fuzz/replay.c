// SPDX-License-Identifier: MIT
/* Feeds the files named to a fuzz target, under any compiler. */
#include <stdio.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "fuzz/fuzz.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		cleanup_buf struct buf seed = {};
		cleanup_error struct tcmd_error *err = io_read_file(argv[i], 16 * MIB, &seed);

		if (err) {
			fprintf(stderr, "%s\n", tcmd_error_message(err));
			return 1;
		}

		/* With no spare room, so that a sanitizer sees a read past the end. */
		cleanup_free uint8_t *exact = malloc(MAX(seed.len, 1));

		if (!exact)
			return 1;
		memcpy(exact, seed.data, seed.len);
		LLVMFuzzerTestOneInput(exact, seed.len);
	}
	printf("replayed %d seeds: %s\n", argc - 1, argv[0]);
	return 0;
}
