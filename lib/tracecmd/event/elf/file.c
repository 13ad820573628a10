// SPDX-License-Identifier: MIT
#include "event/elf/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "base/cleanup.h"

static int open_regular(int dir_fd, const char *path)
{
	struct stat status;

	if (fstatat(dir_fd, path, &status, 0))
		return -1;
	if (S_ISREG(status.st_mode))
		return openat(dir_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	errno = ENOEXEC;
	return -1;
}

int elf_open_as_user(int dir_fd, const char *path)
{
	uid_t before = (uid_t)setfsuid(getuid());
	int fd = open_regular(dir_fd, path), errnum = errno;

	setfsuid(before);
	errno = errnum;
	return fd;
}

static struct tcmd_error *not_elf(const char *path)
{
	return error_new(INVALID, "%s is not an ELF program or library", path);
}

struct tcmd_error *elf_file_open(int dir_fd, const char *path, struct elf_file *ret)
{
	int fd = elf_open_as_user(dir_fd, path);

	if (fd < 0)
		return errno == ENOEXEC ? not_elf(path) : error_from_errno(errno, "read %s", path);
	return elf_file_adopt(fd, path, ret);
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *ret)
{
	vec_for_each(segment, &file->segments) {
		if (address - segment->address < segment->bytes) {
			*ret = address - segment->address + segment->offset;
			return true;
		}
	}
	return false;
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *ret)
{
	vec_for_each(segment, &file->segments) {
		if (offset - segment->offset < segment->bytes) {
			*ret = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

#ifdef HAVE_LIBDW

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/io.h"

void elf_file_stop_reading(struct elf_file *file)
{
	if (!file->elf || file->fd < 0)
		return;
	elf_cntl(file->elf, ELF_C_FDDONE);
	close(take_fd(file->fd));
}

void elf_file_close(struct elf_file *file)
{
	elf_file_stop_reading(file);
	elf_end(file->elf);
	vec_deinit(&file->segments);
	*file = (struct elf_file){};
}

static struct tcmd_error *read_headers(const char *path, struct elf_file *file)
{
	const void *id;
	GElf_Phdr header;

	if (elf_kind(file->elf) != ELF_K_ELF)
		return not_elf(path);

	ssize_t id_bytes = dwelf_elf_gnu_build_id(file->elf, &id);

	for (ssize_t i = 0; i < id_bytes && 2 * id_bytes <= BUILD_ID_MAX_DIGITS; i++)
		snprintf(file->build_id + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		struct elf_segment segment = { header.p_vaddr, header.p_offset, header.p_filesz };

		if (header.p_type == PT_LOAD && !vec_push(&file->segments, segment))
			return error_nomem();
	}
	return NULL;
}

static struct tcmd_error *take_elf(Elf *elf, int fd, const char *path, struct elf_file *ret)
{
	*ret = (struct elf_file){ elf, fd };

	struct tcmd_error *err = read_headers(path, ret);

	if (!elf)
		close_at_exit(&fd);
	if (err)
		elf_file_close(ret);
	return err;
}

struct tcmd_error *elf_file_adopt(int fd, const char *path, struct elf_file *ret)
{
	elf_version(EV_CURRENT);
	return take_elf(elf_begin(fd, ELF_C_READ, NULL), fd, path, ret);
}

struct tcmd_error *elf_file_open_vdso(struct elf_file *ret)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!image)
		return error_new(NOT_FOUND, "the kernel has no vDSO");

	/* The section headers come last. libelf wants an image that it may write to, or a file. */
	size_t bytes = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
	cleanup_close int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd < 0)
		return error_from_errno(errno, "copy the vDSO");
	TRY(io_write(fd, image, bytes, "a copy of the vDSO"));
	return elf_file_adopt(take_fd(fd), "the vDSO", ret);
}

#else

void elf_file_stop_reading(struct elf_file *file)
{
}

void elf_file_close(struct elf_file *file)
{
	vec_deinit(&file->segments);
}

struct tcmd_error *elf_file_adopt(int fd, const char *path, struct elf_file *ret)
{
	close_at_exit(&fd);
	return error_new(UNSUPPORTED, "the symbols of %s need libdw, which this build lacks", path);
}

struct tcmd_error *elf_file_open_vdso(struct elf_file *ret)
{
	return elf_file_adopt(-1, "the vDSO", ret);
}

#endif
