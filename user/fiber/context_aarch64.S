/*
 * context.h for AArch64. A suspended stack holds, from its pointer up: x29 and x30, x19 to x28,
 * d8 to d15 and FPCR. Both sides of a switch have that layout, so one set of CFI is true before
 * and after the stack pointer changes.
 */
#include "assembly.inc"

#define FRAME 176
#define FPCR_AT 160

.macro save first, second, at
	stp \first, \second, [sp, #\at]
	.cfi_rel_offset \first, \at
	.cfi_rel_offset \second, \at + 8
.endm

.macro restore first, second, at
	ldp \first, \second, [sp, #\at]
	.cfi_restore \first
	.cfi_restore \second
.endm

.macro each_pair operation
	\operation x29, x30, 0
	\operation x19, x20, 16
	\operation x21, x22, 32
	\operation x23, x24, 48
	\operation x25, x26, 64
	\operation x27, x28, 80
	\operation d8, d9, 96
	\operation d10, d11, 112
	\operation d12, d13, 128
	\operation d14, d15, 144
.endm

	.text
function fiber_context_switch
	sub sp, sp, #FRAME
	.cfi_adjust_cfa_offset FRAME
	each_pair save
	mrs x9, fpcr
	str x9, [sp, #FPCR_AT]
	mov x10, sp
	str x10, [x0]

	mov sp, x1
	ldr x10, [sp, #FPCR_AT]
	cmp x9, x10
	b.eq 1f			/* writing FPCR stalls the pipeline */
	msr fpcr, x10
1:	each_pair restore
	add sp, sp, #FRAME
	.cfi_adjust_cfa_offset -FRAME
	mov x0, x2
	ret
end fiber_context_switch

function fiber_context_make
	and x0, x0, #-16
	sub x0, x0, #FRAME + 16
	adr x9, .Lstart
	stp xzr, x9, [x0]	/* x29: the end of the frame-pointer chain */
	str x1, [x0, #16]	/* x19 */
	mrs x9, fpcr
	str x9, [x0, #FPCR_AT]
	ret
end fiber_context_make

/* The outermost frame of every fiber. Unwinders stop at an undefined return address. */
function fiber_context_start
	.cfi_undefined x30
	nop			/* they also look one byte before a return address */
.Lstart:
	blr x19
	brk #0
end fiber_context_start

function fiber_cpu_relax
	yield
	ret
end fiber_cpu_relax
