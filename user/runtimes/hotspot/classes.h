/* The JVM's classes, read from its metadata. All names are dotted: "java.lang.Thread". */
#pragma once

#include "runtimes/hotspot/vm.h"

struct java_field {
	uint32_t offset; /* into the object; into the class's mirror if it is static */
	char type;	 /* the first letter of its descriptor */
	bool is_static;
};

/* Valid until the adapter's current call returns. Its name is the catalog's. */
struct java_class {
	uint64_t address; /* of its Klass */
	const char *name; /* as Class.getName() gives it, without a hidden class's suffix */
	const struct java_class *super;
	uint64_t loader; /* its ClassLoaderData */
	int32_t layout_helper;
	bool hidden;
};

struct classes *classes_create(void);
void classes_destroy(struct classes *classes);

/* Lets go of what was cached, if that is much. No java_class may be in use. */
void classes_trim(struct vm *vm);

/* NULL if there is no class at @address. */
const struct java_class *classes_at(struct vm *vm, uint64_t address);

/* A class of the boot loader; NULL if it is not loaded yet, which is cheap to ask again. */
const struct java_class *classes_find(struct vm *vm, const char *name);

/* A field of @class or a superclass; NULL if there is none. Both of these take a NULL @class. */
const struct java_field *classes_field(struct vm *vm, const struct java_class *class,
				       const char *name);
bool classes_extends(const struct java_class *class, const char *name);

/* The text of a Symbol, or of one in a constant pool, as UTF-8 to be freed; or NULL. */
char *classes_symbol(const struct vm *vm, uint64_t symbol);
char *classes_pool_symbol(const struct vm *vm, uint64_t pool, unsigned index);
