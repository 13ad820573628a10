// SPDX-License-Identifier: MIT
#include "net/key_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/list.h"
#include "private/net.h"

#define KEY_DIGITS (2 * (size_t)NET_KEY_BYTES)
#define MAX_FILE_BYTES 4096

static const char digits[] = "0123456789abcdef";

struct tcmd_error *net_random(void *data, size_t bytes)
{
	if (TEMP_FAILURE_RETRY(getrandom(data, bytes, 0)) != (ssize_t)bytes)
		return error_from_errno(errno, "cannot get random bytes");
	return NULL;
}

struct tcmd_error *tcmd_key_generate(const char *path)
{
	uint8_t key[NET_KEY_BYTES];
	char line[KEY_DIGITS + 1] = { [KEY_DIGITS] = '\n' };

	TRY(net_random(key, sizeof(key)));

	cleanup_close int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_from_errno(errno, "cannot create %s", path);
	for (size_t i = 0; i < sizeof(key); i++) {
		line[2 * i] = digits[key[i] >> 4];
		line[2 * i + 1] = digits[key[i] & 0xf];
	}

	struct tcmd_error *err = io_write(fd, line, sizeof(line), path);

	explicit_bzero(key, sizeof(key));
	explicit_bzero(line, sizeof(line));
	if (!err && fsync(fd))
		err = error_from_errno(errno, "cannot write %s", path);
	if (err)
		unlink(path);
	return err;
}

/* Blanks may stand anywhere, since mail and terminals break long lines. */
static bool decode(const char *text, uint8_t ret[NET_KEY_BYTES])
{
	size_t count = 0;

	memset(ret, 0, NET_KEY_BYTES);
	for (text = str_skip_bom(text); *(text = str_skip_blanks(text)); text++, count++) {
		const char *digit = strchr(digits, tolower((unsigned char)*text));

		if (!digit || count == KEY_DIGITS)
			return false;
		ret[count / 2] = ret[count / 2] << 4 | (digit - digits);
	}
	return count == KEY_DIGITS;
}

static struct tcmd_error *read_key(int fd, const char *path, char text[MAX_FILE_BYTES + 1],
				   uint8_t ret[NET_KEY_BYTES])
{
	size_t length = 0;

	/* A pipe may give it in parts. */
	for (ssize_t got = 1; got && length < MAX_FILE_BYTES; length += got) {
		got = TEMP_FAILURE_RETRY(read(fd, text + length, MAX_FILE_BYTES - length));
		if (got < 0)
			return error_from_errno(errno, "cannot read the key %s", path);
	}
	text[length] = '\0';
	if (length == MAX_FILE_BYTES || strlen(text) != length || !decode(text, ret))
		return error_new(
			INVALID,
			"%s is not a key, which is %zu hexadecimal digits in ASCII or UTF-8; "
			"`trace-cmd keygen` makes one",
			path, KEY_DIGITS);
	return NULL;
}

struct tcmd_error *net_key_file_read(const char *path, const struct tcmd_observer *observer,
				     uint8_t ret[NET_KEY_BYTES])
{
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[MAX_FILE_BYTES + 1];
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return error_from_errno(errno, "cannot read the key %s", path);

	struct tcmd_error *err = read_key(fd, path, text, ret);

	explicit_bzero(text, sizeof(text));
	if (!err && S_ISREG(status.st_mode) && (status.st_mode & S_IROTH))
		notice_warning(observer, "every user can read the key %s", path);
	return err;
}
