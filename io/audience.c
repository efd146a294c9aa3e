#include "io/audience.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "io/file.h"

// With an access control list, the permission bits do not tell who is shut out.
static bool has_acl(const char *path)
{
	return getxattr(path, "system.posix_acl_access", NULL, 0) > 0;
}

static void narrow_by(struct sj_audience *audience, const char *path, const struct stat *status)
{
	bool is_folder = S_ISDIR(status->st_mode),
	     admits_group = status->st_mode & (is_folder ? S_IXGRP : S_IRGRP),
	     admits_others = status->st_mode & (is_folder ? S_IXOTH : S_IROTH);
	if (!admits_group || has_acl(path))
		*audience = SJ_OWNER_ALONE;
	if (admits_others)
		return;
	if (audience->mode & S_IROTH)
		*audience = (struct sj_audience){0640, status->st_gid};
	else if (audience->group != status->st_gid)
		*audience = SJ_OWNER_ALONE;
}

// False if no path leads to the file: it is deleted, say, or in another mount namespace.
static bool find_path(int fd, char path[PATH_MAX], struct stat *status)
{
	char link[32];
	struct stat there;
	snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
	return !fstat(fd, status) && realpath(link, path) && !stat(path, &there) &&
	       there.st_dev == status->st_dev && there.st_ino == status->st_ino;
}

static bool holds(const char *folder, const char *path)
{
	size_t length = strlen(folder);
	return !strncmp(folder, path, length) && (!path[length] || path[length] == '/');
}

void sj_audience_narrow(struct sj_audience *audience, int fd, const char *store)
{
	char path[PATH_MAX], real_store[PATH_MAX];
	struct stat status;
	bool is_known = realpath(store, real_store) && find_path(fd, path, &status);
	while (is_known) {
		narrow_by(audience, path, &status);
		*strrchr(path, '/') = '\0';
		if (holds(path, real_store))
			return;
		is_known = !stat(path, &status);
	}
	*audience = SJ_OWNER_ALONE;
}

mode_t sj_audience_mode(struct sj_audience audience, int folder)
{
	struct stat status;
	if (audience.mode & S_IROTH)
		return audience.mode;
	bool gets_group = !fstat(folder, &status) && status.st_gid == audience.group &&
			  (status.st_mode & S_ISGID || getegid() == audience.group);
	return gets_group ? audience.mode : 0600;
}
