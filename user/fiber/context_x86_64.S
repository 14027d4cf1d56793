/*
 * context.h for x86-64. A suspended stack holds, from its pointer up: MXCSR and the x87 control
 * word, r15, r14, r13, r12, rbx, rbp and the return address. Both sides of a switch have that
 * layout, so one set of CFI is true before and after the stack pointer changes.
 */
#include "assembly.inc"

.macro save register
	push \register
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \register, 0
.endm

.macro restore register
	pop \register
	.cfi_adjust_cfa_offset -8
	.cfi_restore \register
.endm

	.text
function fiber_context_switch
	save %rbp
	save %rbx
	save %r12
	save %r13
	save %r14
	save %r15
	sub $8, %rsp
	.cfi_adjust_cfa_offset 8
	stmxcsr (%rsp)
	fnstcw 4(%rsp)
	mov %rsp, (%rdi)

	mov %rsi, %rsp
	ldmxcsr (%rsp)
	fldcw 4(%rsp)
	add $8, %rsp
	.cfi_adjust_cfa_offset -8
	restore %r15
	restore %r14
	restore %r13
	restore %r12
	restore %rbx
	restore %rbp
	mov %rdx, %rax
	ret
end fiber_context_switch

function fiber_context_make
	and $-16, %rdi
	lea -80(%rdi), %rax
	stmxcsr (%rax)
	fnstcw 4(%rax)
	mov %rsi, 40(%rax)	/* rbx */
	movq $0, 48(%rax)	/* rbp: the end of the frame-pointer chain */
	lea .Lstart(%rip), %rcx
	mov %rcx, 56(%rax)
	movq $0, 64(%rax)
	ret
end fiber_context_make

/* The outermost frame of every fiber. Unwinders stop at an undefined return address. */
function fiber_context_start
	.cfi_undefined %rip
	nop			/* they also look one byte before a return address */
.Lstart:
	mov %rax, %rdi
	call *%rbx
	ud2
end fiber_context_start

function fiber_cpu_relax
	pause
	ret
end fiber_cpu_relax
