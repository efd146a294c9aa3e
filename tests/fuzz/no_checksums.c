// Linked with --wrap=sj_crc.
#include <stddef.h>
#include <stdint.h>

uint32_t __wrap_sj_crc(uint32_t crc, const void *data, size_t size);

uint32_t __wrap_sj_crc(uint32_t crc, const void *data, size_t size)
{
	(void)crc, (void)data, (void)size;
	return 0;
}
