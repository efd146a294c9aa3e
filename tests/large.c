// Large blocks, on either side of each size at which they change their form.
#include "base/large.h"
#include "base/limits.h"
#include "support/harness.h"

SUITE(large);

static const size_t sizes[] = {0,
			       1,
			       SJ_MIB / 2 - 33,
			       SJ_MIB / 2 - 32,
			       SJ_MIB,
			       3 * SJ_MIB / 2,
			       2 * SJ_MIB - 32,
			       2 * SJ_MIB - 31,
			       3 * SJ_MIB,
			       9 * SJ_MIB + 1};

Test(large, every_byte_is_usable_and_all_is_given_back)
{
	for (size_t i = 0; i < SJ_COUNT(sizes); i++) {
		char *passing = sj_large_alloc(sizes[i]);
		size_t mapped = sj_large_mapped_bytes();
		char *lasting = sj_large_alloc_lasting(sizes[i]);
		cr_assert(passing && lasting);
		cr_expect_eq(((uintptr_t)passing | (uintptr_t)lasting) % _Alignof(max_align_t), 0);
		cr_expect_leq(sj_large_mapped_bytes() - mapped, sizes[i] + 32 + getpagesize());
		cr_expect(SJ_HAS_ASAN ? !mapped : sizes[i] < SJ_MIB || mapped > sizes[i]);
		memset(passing, 7, sizes[i]);
		memset(lasting, 7, sizes[i]);
		cr_expect_eq(memcmp(passing, lasting, sizes[i]), 0);
		sj_large_free(passing);
		sj_large_free(lasting);
		cr_expect_eq(sj_large_mapped_bytes(), 0);
	}
}

Test(large, vec_keeps_its_items_as_it_grows_or_fails_to)
{
	SJ_LARGE_VEC(size_t) numbers = {0};
	bool is_right = true;
	for (size_t i = 0; i < SJ_MIB; i++)
		is_right &= sj_large_push(&numbers, i);
	cr_expect_not(sj_large_reserve(&numbers, SIZE_MAX));
	cr_expect_not(sj_large_reserve(&numbers, SIZE_MAX / 64));
	for (size_t i = 0; i < numbers.count; i++)
		is_right &= numbers.at[i] == i;
	cr_expect(is_right && numbers.count == SJ_MIB);
	sj_large_free(numbers.at);
	cr_expect_eq(sj_large_mapped_bytes(), 0);
}

Test(large, impossible_size_is_refused)
{
	cr_expect_null(sj_large_alloc(SIZE_MAX));
	cr_expect_null(sj_large_alloc_lasting(SIZE_MAX / 4));
}
