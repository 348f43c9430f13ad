/* Texts of /proc that no process here can be made to have. */
#include <sys/mman.h>
#include <unistd.h>

#include <pi/base/file.h>
#include <pi/proc/maps.h>

#include "unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"

TEST(containers_and_units)
{
	static const struct {
		const char *text, *container, *unit;
	} cases[] = {
		{ "0::/docker/" ID, ID, "" },
		{ "0::/system.slice/docker-" ID ".scope", ID, "docker-" ID ".scope" },
		{ "0::/kubepods.slice/crio-" ID ".scope", ID, "crio-" ID ".scope" },
		{ "0::/k8s/cri-containerd-" ID ".scope", ID, "cri-containerd-" ID ".scope" },
		{ "0::/a.slice/libpod-" ID ".scope/container", ID, "libpod-" ID ".scope" },
		{ "0::/a.slice/libpod-conmon-" ID ".scope", "", "libpod-conmon-" ID ".scope" },
		{ "0::/docker/" OTHER "/docker/" ID, ID, "" },
		{ "4:memory:/docker/" ID "\n1:name=systemd:/a.service\n0::/\n", ID, "a.service" },
		{ "0::/lxc.payload.web/system.slice/cron.service", "web", "cron.service" },
		{ "0::/user.slice/user@1.service/app.slice/a:b.service", "", "a:b.service" },
		{ "0::/docker/f" ID, "", "" },
		{ "", "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct cgroup_names names = cgroup_parse(str_from(cases[i].text));

		assert_true(str_is(names.container, cases[i].container));
		assert_true(str_is(names.unit, cases[i].unit));
	}
	assert_true(str_is(cgroup_parse(STR("4:memory:/a\n3:cpu:/\n0::/\n")).path, "/a"));
	assert_true(str_is(cgroup_parse(STR("4:memory:/a\n0::/b\n")).path, "/b"));
}

TEST(smaps_with_unknown_keys_huge_pages_and_a_range_that_comes_again)
{
	struct maps maps = { .wants_details = true };
	int fd = memfd_create("smaps", 0);

	file_write_all(
		fd,
		STR("1000-9000 rw-p 00000000 00:00 0 \n"
		    "Rss:        12 kB\nPss:  8 kB\nPss_Dirty: 4 kB\nSwapPss: 4 kB\nNovelty: 1 kB\n"
		    "VmFlags:\n"
		    "9000-a000 r--p 00000000 00:00 0 \nRss: 4 kB\n"
		    "8000-b000 rw-s 00000000 00:0f 7    /anon_hugepage (deleted)\n"
		    "Rss: 0 kB\nPrivate_Hugetlb: 2048 kB\nShared_Hugetlb: 2048 kB\nVmFlags: rd zz \n"));
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(maps_parse(&maps, fd), 0);
	assert_true(maps.len == 2 && maps.at[0].end == 0x8000 && maps.at[1].start == 0x8000);
	assert_memory_equal(&maps.details.at[0].usage,
			    (&(struct usage){ { [USAGE_RSS] = 12288, [USAGE_PSS] = 8192 } }),
			    sizeof(struct usage));
	assert_memory_equal(&maps.details.at[1].usage,
			    (&(struct usage){ { [USAGE_HUGETLB] = 4 << 20 } }),
			    sizeof(struct usage));
	assert_string_equal(maps.details.at[0].flags, "");
	assert_string_equal(maps.details.at[1].flags, "rd zz");
	maps_free(&maps);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(containers_and_units),
		cmocka_unit_test(smaps_with_unknown_keys_huge_pages_and_a_range_that_comes_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
