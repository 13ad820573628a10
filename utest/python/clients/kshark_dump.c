// SPDX-License-Identifier: MIT
/*
 * Loads a trace through libkshark, as KernelShark's window does, and prints
 * each row. Debian ships no header that this could use without Qt's build
 * set-up, so the few calls are declared here.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

struct kshark_context;
struct kshark_entry;

bool kshark_instance(struct kshark_context **context);
int kshark_open(struct kshark_context *context, const char *file);
int kshark_tep_init_all_buffers(struct kshark_context *context, int stream);
ssize_t kshark_load_all_entries(struct kshark_context *context, struct kshark_entry ***rows);
char *kshark_dump_entry(const struct kshark_entry *entry);
void kshark_close_all(struct kshark_context *context);

int main(int argc, char **argv)
{
	struct kshark_context *context = NULL;
	struct kshark_entry **rows = NULL;

	if (argc != 2 || !kshark_instance(&context))
		return 2;

	int stream = kshark_open(context, argv[1]);

	if (stream < 0 || kshark_tep_init_all_buffers(context, stream) < 0)
		return 1;

	ssize_t count = kshark_load_all_entries(context, &rows);

	for (ssize_t i = 0; i < count; i++) {
		char *text = kshark_dump_entry(rows[i]);

		puts(text);
		free(text);
		free(rows[i]);
	}
	free(rows);
	kshark_close_all(context);
	return count < 0;
}
