/* Small helpers for the entries of DWARF. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#define MAX_NESTING 128

#define die_for_each_child(child, parent)                                                          \
	for (int end = dwarf_child(parent, child); !end; end = dwarf_siblingof(child, child))

static inline const char *die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static inline Dwarf_Word die_number(Dwarf_Die *die, unsigned name, Dwarf_Word otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? otherwise : value;
}
