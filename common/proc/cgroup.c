/* Containers and systemd units, which are known only by the names of their cgroups. */
#include <pi/base/number.h>
#include <pi/proc/proc.h>

enum { CONTAINER_ID_LENGTH = 64 };

static bool is_container_id(struct str text)
{
	for (size_t i = 0; i < text.len; i++)
		if (hex_digit(text.ptr[i]) < 0)
			return false;
	return text.len == CONTAINER_ID_LENGTH;
}

/* "ID", "docker-ID.scope", "crio-ID", "slice:cri-containerd:ID" and so on, or LXC's own form. */
static struct str container_in(struct str element)
{
	struct str id, prefix;

	if (str_strip_prefix(&element, "lxc.payload."))
		return element;
	str_strip_suffix(&element, ".scope");
	if (element.len < CONTAINER_ID_LENGTH)
		return STR("");
	prefix = (struct str){ element.ptr, element.len - CONTAINER_ID_LENGTH };
	id = str_skip(element, prefix.len);
	/* conmon watches a container from outside it. */
	if (str_ends(prefix, "conmon-") ||
	    (prefix.len && !str_ends(prefix, "-") && !str_ends(prefix, ":")))
		return STR("");
	return is_container_id(id) ? id : STR("");
}

static bool is_unit(struct str element)
{
	return str_ends(element, ".service") || str_ends(element, ".scope") ||
	       str_ends(element, ".socket") || str_ends(element, ".mount") ||
	       str_ends(element, ".swap");
}

struct cgroup_names cgroup_parse_path(struct str path)
{
	struct cgroup_names names = { path, STR(""), STR("") };

	while (path.len) {
		struct str element = str_cut(&path, '/');

		if (container_in(element).len)
			names.container = container_in(element);
		if (is_unit(element))
			names.unit = element;
	}
	return names;
}

struct cgroup_names cgroup_parse(struct str text)
{
	struct cgroup_names best = cgroup_parse_path(STR(""));

	while (text.len) {
		struct str path = str_cut(&text, '\n');
		bool is_unified = str_is(str_cut(&path, ':'), "0");
		bool is_systemd = str_is(str_cut(&path, ':'), "name=systemd");
		struct cgroup_names names = cgroup_parse_path(path);

		if (path.len > 1 ? is_unified || is_systemd || best.path.len <= 1 : !best.path.len)
			best.path = path;
		if (names.container.len && (is_unified || !best.container.len))
			best.container = names.container;
		if (names.unit.len && (is_unified || is_systemd))
			best.unit = names.unit;
	}
	return best;
}
