/* Crashes below a function whose CFI needs branches, swaps and every comparison. The function never
 * returns and is called indirectly, so its code alone does not show its caller. */
static int *volatile null_pointer;

__attribute__((noipa, used)) void fault(void)
{
    *null_pointer = 1;
}

/* Each adds 8 to the top of the stack if `a OP b` holds. */
#define ADD_8_IF(a, op, b) "0x30+" #a ", 0x30+" #b ", " op ", 0x38, 0x1e, 0x22, "
#define EQ "0x29"
#define GT "0x2b"
#define LE "0x2c"
#define LT "0x2d"
#define NE "0x2e"

/* clang-format off */
__asm__(".text; .globl computed_frame; .type computed_frame, @function\n"
        "computed_frame: .cfi_startproc\n"
        "sub $40, %rsp\n"
        /* DW_CFA_def_cfa_expression: rsp + 48 */
        ".cfi_escape 0x0f, 53, 0x77, 0, "
        ADD_8_IF(1, EQ, 1) ADD_8_IF(2, GT, 1) ADD_8_IF(1, LE, 1) ADD_8_IF(1, LT, 2)
        ADD_8_IF(1, NE, 2) ADD_8_IF(2, LT, 1)
        "0x31, 0x39, 0x16, 0x1c, 0x22, "  /* + (lit1 lit9 swap minus) */
        "0x31, 0x28, 2, 0, 0x23, 64, "    /* a branch that is taken, over + 64 */
        "0x30, 0x28, 0, 1\n"              /* and one that is not */
        /* DW_CFA_expression for the return address: a loop takes 1 from the CFA 8 times. */
        ".cfi_escape 0x10, 16, 12, 0x38, "
        "0x16, 0x31, 0x1c, 0x16, 0x31, 0x1c, 0x12, 0x28, 0xf6, 0xff, 0x13\n"
        "call fault\n"
        "ud2\n"
        ".cfi_endproc; .size computed_frame, . - computed_frame");
/* clang-format on */

void computed_frame(void);

int main(void)
{
    void (*volatile function)(void) = computed_frame;
    function();
    return 0;
}
