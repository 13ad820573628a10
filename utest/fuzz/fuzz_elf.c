// SPDX-License-Identifier: MIT
/* The input is a traced program: its functions, its USDT notes and its unwind table. */
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "event/elf/demangle.h"
#include "event/elf/functions.h"
#include "fuzz/fuzz.h"
#include "probe/usdt.h"
#include "record/unwind_table.h"

#define STACK_START 0x7000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct unwind_stack stack = { STACK_START, (const char *)data, size };
	int fd = memfd_create("fuzz", MFD_CLOEXEC);
	cleanup_elf_file struct elf_file file = {};
	cleanup_elf_functions struct elf_functions functions = {};
	cleanup_usdt_places struct usdt_places places = {};
	cleanup_buf struct buf name = {};

	if (io_write(fd, data, size, "the input"))
		abort();

	cleanup_error struct tcmd_error *err = elf_file_adopt(fd, "the input", &file);

	if (err)
		return 0;
	tcmd_error_destroy(elf_functions_add(&functions, &file));
	tcmd_error_destroy(usdt_places_load(&file, &places));

	struct unwind_table *table = unwind_table_create(&file);

	vec_for_each(function, &functions.list) {
		struct unwind_frame frame = {
			.registers = { [UNWIND_SP] = STACK_START, [UNWIND_FP] = STACK_START + 64 }
		};

		name.len = 0;
		demangle(function->name, &name);
		unwind_table_step(table, function->address + function->bytes / 2, &stack, &frame);
	}
	unwind_table_destroy(table);
	return 0;
}
