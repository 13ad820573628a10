// SPDX-License-Identifier: MIT
/* Kernel functions with their parameters, from the kernel's and its modules' BTF. */
#include "tracefs/prototypes.h"

#include <stdio.h>

#include "event/btf/btf.h"

struct tcmd_error *prototypes_print(const struct names *functions, struct buf *out)
{
	cleanup_btf_set struct btf_set set = {};

	TRY(btf_set_add_running(&set, BTF_VMLINUX));
	names_each(line, functions) {
		size_t length = strcspn(line, " ");
		char module[64] = BTF_VMLINUX;
		struct ctype function;

		/* A module need not have BTF. */
		if (sscanf(line + length, " [%63[^]]", module) == 1)
			tcmd_error_destroy(btf_set_add_running(&set, module));
		TRY(btf_set_index(&set));

		const struct btf_file *file = btf_set_module(&set, module);

		buf_add(out, line, length);
		if (file && btf_file_find(file, BTF_SPACE_FUNCTION, line, length, &function))
			ctype_spell_parameters(function, out);
		buf_printf(out, "%s\n", line + length);
	}
	return NULL;
}
