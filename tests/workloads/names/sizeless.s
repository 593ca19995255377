# Exported functions with no size, each followed by code that is not its own.
.macro function name
    .globl \name
    .type \name, @function
\name:
.endm

.text
function branches
    test %rdi, %rdi
    jz in_far_branch
in_loop:
    dec %rdi
    jnz in_loop
    ret
in_far_branch:
    ret
after_return:
    ret

function jumps
    jmp after_jump
after_jump:
    ret

function calls
    call after_jump
after_call:
    ret

function exits
    mov $60, %eax
in_exits:
    syscall
after_exit:
    ret

.section .note.GNU-stack, "", @progbits
