// SPDX-License-Identifier: MIT
/* Which unwind tables are used. */
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/io.h"
#include "record/unwind_check.h"
#include "record/unwind_table.h"
#include "support/unit.h"

#define RULES_BYTES 320
#define REMEMBER 0x0a
#define RESTORE 0x0b

/* A file with one function and no sections. */
struct image {
	Elf64_Ehdr file;
	Elf64_Phdr segment;
	struct {
		uint8_t form[4];
		uint32_t to_entries, count, to_function, to_fde;
	} header;
	struct {
		uint32_t bytes, id;
		uint8_t form[9], rules[7];
	} cie;
	struct {
		uint32_t bytes, to_cie, to_function, function_bytes;
		uint8_t augmentation_bytes, rules[RULES_BYTES - 1];
	} fde;
	uint32_t terminator;
};

#define FROM_HEADER(member) (offsetof(struct image, member) - offsetof(struct image, header))

static const struct image sound = {
	.file = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		  .e_machine = EM_X86_64,
		  .e_phoff = offsetof(struct image, segment),
		  .e_phentsize = sizeof(Elf64_Phdr),
		  .e_phnum = 1 },
	.segment = { .p_type = PT_GNU_EH_FRAME,
		     .p_offset = offsetof(struct image, header),
		     .p_filesz = sizeof(sound.header) },
	.header = { { 1, 0x1b, 0x03, 0x3b }, FROM_HEADER(cie) - 4, 1, 0, FROM_HEADER(fde) },
	.cie = { sizeof(sound.cie) - 4, 0, { 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b } },
	.fde = { sizeof(sound.fde) - 4, sizeof(sound.cie) + 4 },
};

static bool has_table(struct elf_file *file)
{
	struct unwind_table *table = unwind_table_create(file);
	bool has = table;

	unwind_table_destroy(table);
	elf_file_close(file);
	return has;
}

static bool is_used(const struct image *image)
{
	struct elf_file file;

	if (!CAN_UNWIND)
		skip();

	int fd = memfd_create("image", MFD_CLOEXEC);

	assert_ok(io_write(fd, image, sizeof(*image), "the image"));
	assert_ok(elf_file_adopt(fd, "the image", &file));
	return has_table(&file);
}

static void a_real_program_has_a_table(void **state)
{
	struct elf_file file;

	if (!CAN_UNWIND)
		skip();
	assert_ok(elf_file_open(AT_FDCWD, "/proc/self/exe", &file));
	assert_true(has_table(&file));
}

static void no_rule_may_name_a_register_past_the_limit(void **state)
{
	static const uint8_t codes[] = { 5, 6, 7, 8, 9, 0x10, 0x11, 0x14, 0x15, 0x16, 0x2f };

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		const uint8_t last[] = { codes[i], 0xff, 1 }, past[] = { codes[i], 0x80, 2 };
		struct image image = sound;

		memcpy(image.cie.rules, last, sizeof(last));
		memcpy(image.fde.rules, last, sizeof(last));
		assert_true(is_used(&image));
		memcpy(image.fde.rules, past, sizeof(past));
		assert_false(is_used(&image));
		image = sound;
		memcpy(image.cie.rules, past, sizeof(past));
		assert_false(is_used(&image));
	}
}

static void an_operand_is_not_taken_for_a_rule(void **state)
{
	static const uint8_t block[] = { 0x0f, 3, 7, 0x80, 2 };
	struct image image = sound;

	memcpy(image.fde.rules, block, sizeof(block));
	assert_true(is_used(&image));
}

static void only_so_many_rules_are_remembered_at_a_time(void **state)
{
	struct image image = sound;

	memset(image.fde.rules, REMEMBER, UNWIND_MAX_REMEMBERED + 2);
	image.fde.rules[UNWIND_MAX_REMEMBERED] = RESTORE;
	assert_true(is_used(&image));
	image.fde.rules[UNWIND_MAX_REMEMBERED + 2] = REMEMBER;
	assert_false(is_used(&image));
}

static void the_search_table_may_lead_only_to_entries(void **state)
{
	struct image image = sound;

	image.header.to_fde += 20;
	assert_false(is_used(&image));
}

static void without_a_search_table_all_entries_count(void **state)
{
	struct image image = sound;

	image.header.form[2] = image.header.form[3] = 0xff;
	assert_true(is_used(&image));
	memcpy(image.fde.rules, (uint8_t[]){ 7, 0x80, 2 }, 3);
	assert_false(is_used(&image));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_real_program_has_a_table),
		cmocka_unit_test(no_rule_may_name_a_register_past_the_limit),
		cmocka_unit_test(an_operand_is_not_taken_for_a_rule),
		cmocka_unit_test(only_so_many_rules_are_remembered_at_a_time),
		cmocka_unit_test(the_search_table_may_lead_only_to_entries),
		cmocka_unit_test(without_a_search_table_all_entries_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
