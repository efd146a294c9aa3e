#include "io/demangle_cost.h"

#if SJ_HAVE_LIBIBERTY

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <string.h>

enum {
	MOST_RETRIES = 12,
	MOST_REFERENCES = 16,
	MOST_NODES = 1 << 18
};

// `number` is in base 62, and ends with an underscore.
static bool may_exceed_nine(const char *number)
{
	return *number && *number != '_' && (*number > '9' || number[1] != '_');
}

bool sj_disarm_rust_binders(char *name)
{
	bool changed = false;
	for (char *at = name; name[1] == 'R' && (at = strchr(at + 1, 'G'));)
		if ((at[-1] == 'F' || at[-1] == 'D') && may_exceed_nine(at + 1)) {
			*at = 'H';
			changed = true;
		}
	return changed;
}

// In a conversion operator, the arguments after a template parameter are parsed twice.
// Nested, each doubles the time.
static size_t count_retries(const char *name)
{
	size_t count = 0;
	for (const char *at = strstr(name, "cv"); at && (at = strchr(at + 1, 'T'));)
		count += !strncmp(at + 1 + strspn(at + 1, "n0123456789"), "_I", 2);
	return count;
}

// Each reference to an earlier part at most doubles the work.
static size_t count_references(const char *name)
{
	size_t count = 0;
	for (const char *at = name; (at = strpbrk(at + 1, "ST"));)
		count += at[1 + strspn(at + 1, "n0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
	return count;
}

struct walk {
	uintptr_t nodes;
	size_t bytes; // of the array that holds them
	size_t visits;
};

// Counts the nodes as if none were shared. A template parameter stands for part of the
// name of the function around it, and counts as the whole of that.
static void visit(struct walk *walk, const struct demangle_component *node, size_t name_size)
{
	// This also ends the walk at kinds of leaf that only some versions have.
	if ((uintptr_t)node - walk->nodes >= walk->bytes || ++walk->visits > MOST_NODES)
		return;
	size_t before = walk->visits;
	switch (node->type) {
	case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
		walk->visits += name_size;
		break;
	case DEMANGLE_COMPONENT_NAME:
	case DEMANGLE_COMPONENT_OPERATOR:
	case DEMANGLE_COMPONENT_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_SUB_STD:
	case DEMANGLE_COMPONENT_CHARACTER:
	case DEMANGLE_COMPONENT_NUMBER:
	case DEMANGLE_COMPONENT_FUNCTION_PARAM:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
	case DEMANGLE_COMPONENT_FIXED_TYPE:
		break;
	case DEMANGLE_COMPONENT_CTOR:
		visit(walk, node->u.s_ctor.name, name_size);
		break;
	case DEMANGLE_COMPONENT_DTOR:
		visit(walk, node->u.s_dtor.name, name_size);
		break;
	case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
		visit(walk, node->u.s_extended_operator.name, name_size);
		break;
	case DEMANGLE_COMPONENT_LAMBDA:
	case DEMANGLE_COMPONENT_DEFAULT_ARG:
		visit(walk, node->u.s_unary_num.sub, name_size);
		break;
	default:
		visit(walk, node->u.s_binary.left, name_size);
		if (node->type == DEMANGLE_COMPONENT_TYPED_NAME)
			name_size = SJ_MAX(name_size, walk->visits - before);
		visit(walk, node->u.s_binary.right, name_size);
	}
}

// To expand a parameter pack, libiberty searches a shared node again at each of its uses. An empty
// pack prints nothing, so the limit on output does not stop that search.
static bool may_have_packs(const char *name)
{
	return strstr(name, "Dp") || strstr(name, "sp") || strstr(name, "sZ") ||
	       strstr(name, "JE") || strstr(name, "IE");
}

enum symjet_result sj_cxx_is_cheap(const char *name, int options, bool *is_cheap)
{
	*is_cheap = name[1] == 'Z' && count_retries(name) <= MOST_RETRIES;
	if (!*is_cheap || !may_have_packs(name) || count_references(name) <= MOST_REFERENCES)
		return SYMJET_OK;
	// Compilers mangle a scoped name ("sr") in two ways, and cplus_demangle_v3_components()
	// knows only one. A name with the other fails to parse.
	void *nodes;
	errno = 0;
	const struct demangle_component *root = cplus_demangle_v3_components(name, options, &nodes);
	*is_cheap = false;
	if (!root)
		return errno == ENOMEM ? sj_no_memory() : SYMJET_OK;
	// libiberty allots two nodes for each character.
	struct walk walk = {(uintptr_t)nodes, 2 * strlen(name) * sizeof *root, 0};
	visit(&walk, root, 0);
	free(nodes);
	*is_cheap = walk.visits <= MOST_NODES;
	return SYMJET_OK;
}

#endif
