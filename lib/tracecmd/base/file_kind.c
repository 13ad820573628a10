// SPDX-License-Identifier: MIT
#include "base/file_kind.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"

#define SIGNATURE(offset, magic, kind, description) \
	{                                           \
		offset, magic, sizeof(magic) - 1,   \
		{                                   \
			kind, description           \
		}                                   \
	}
#define PACKING(magic, program) \
	SIGNATURE(0, magic, FILE_OTHER_PACKING, "compressed with " program "; unpack it first")
#define PERF_DATA "a perf.data file, which 'perf script' reads"
#define FTRACE_TEXT "ftrace's text; 'trace-cmd extract' saves the kernel's buffers as a trace.dat"

static const struct signature {
	size_t offset;
	const char *magic;
	size_t bytes;
	struct file_identity identity;
} signatures[] = {
	SIGNATURE(0, "\x17\x08\x44tracing", FILE_TRACE_DAT, "a trace.dat file"),
	SIGNATURE(0, "\x1f\x8b", FILE_GZIP, "compressed with gzip"),
	SIGNATURE(0, "\x28\xb5\x2f\xfd", FILE_ZSTD, "compressed with zstd"),
	/* The skippable frame that pzstd puts first. */
	SIGNATURE(0, "\x50\x2a\x4d\x18", FILE_ZSTD, "compressed with zstd"),
	PACKING("\xfd\x37zXZ\0", "xz"),
	PACKING("BZh", "bzip2"),
	PACKING("\x04\x22\x4d\x18", "lz4"),
	PACKING("LZIP", "lzip"),
	PACKING("\x89LZO", "lzop"),
	SIGNATURE(0, "PK\x03\x04", FILE_OTHER_PACKING, "a zip archive; unpack it first"),
	SIGNATURE(0, "7z\xbc\xaf\x27\x1c", FILE_OTHER_PACKING, "a 7z archive; unpack it first"),
	SIGNATURE(257, "ustar", FILE_OTHER_PACKING, "a tar archive; unpack it first"),
	SIGNATURE(0, "PERFILE2", FILE_OTHER_TRACE, PERF_DATA),
	SIGNATURE(0, "2ELIFREP", FILE_OTHER_TRACE, PERF_DATA),
	SIGNATURE(0, "# tracer: ", FILE_OTHER_TRACE, FTRACE_TEXT),
	SIGNATURE(0, "TRACE:\n# tracer: ", FILE_OTHER_TRACE, FTRACE_TEXT),
};

struct file_identity file_identify(const void *start, size_t bytes)
{
	for (const struct signature *each = signatures; each < signatures + ARRAY_SIZE(signatures);
	     each++) {
		if (bytes >= each->offset + each->bytes &&
		    memcmp((const char *)start + each->offset, each->magic, each->bytes) == 0)
			return each->identity;
	}
	return (struct file_identity){};
}

struct file_identity file_identify_fd(int fd)
{
	char start[FILE_KIND_BYTES];
	ssize_t bytes = TEMP_FAILURE_RETRY(pread(fd, start, sizeof(start), 0));

	return file_identify(start, (size_t)MAX(bytes, (ssize_t)0));
}
