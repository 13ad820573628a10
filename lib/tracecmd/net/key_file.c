// SPDX-License-Identifier: MIT
#include "net/key_file.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "private/net.h"

#define KEY_DIGITS (2 * (size_t)NET_KEY_BYTES)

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

static bool decode(const char *line, uint8_t ret[NET_KEY_BYTES])
{
	if (strspn(line, digits) != KEY_DIGITS ||
	    line[KEY_DIGITS + strspn(line + KEY_DIGITS, " \r\n")])
		return false;
	for (size_t i = 0; i < NET_KEY_BYTES; i++)
		ret[i] = (strchr(digits, line[2 * i]) - digits) << 4 |
			 (strchr(digits, line[2 * i + 1]) - digits);
	return true;
}

struct tcmd_error *net_key_file_read(const char *path, const struct tcmd_observer *observer,
				     uint8_t ret[NET_KEY_BYTES])
{
	cleanup_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	char line[2 * KEY_DIGITS] = "";
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || read(fd, line, sizeof(line) - 1) < 0)
		return error_from_errno(errno, "cannot read the key %s", path);

	bool valid = decode(line, ret);

	explicit_bzero(line, sizeof(line));
	if (!valid)
		return error_new(INVALID, "%s is not a key; `trace-cmd keygen` makes one", path);
	if (S_ISREG(status.st_mode) && (status.st_mode & S_IROTH))
		notice_warning(observer, "every user can read the key %s", path);
	return NULL;
}
