#include "analysis/diagnosis/context.h"

#include "base/bytes.h"
#include "base/printable.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

struct diagnosis_context context_make(struct diagnosis *diagnosis, const struct report *report,
                                      const struct analysis_thread *thread, bool frames_only)
{
    static const struct report_thread no_thread;
    static const struct analysis_thread no_frames = {&no_thread};
    struct diagnosis_context context = {diagnosis, report, &report->signal,
                                        thread ? thread : &no_frames, .frames_only = frames_only};
    const struct stack *stack = &context.thread->thread->stack;
    const struct registers *registers = &context.thread->thread->registers;
    const struct cpu *cpu = report->cpu;
    if (cpu && !frames_only && registers_has(registers, cpu->pc) &&
        registers_has(registers, cpu->sp)) {
        context.registers = registers;
        context.pc = registers->value[cpu->pc];
        context.sp = registers->value[cpu->sp];
    } else if (stack->count > 0) {
        context.pc = stack->frames[0].pc;
    }
    context.has_pc = context.registers || stack->count > 0;
    return context;
}

bool set_cause(const struct diagnosis_context *context, const char *kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    context->diagnosis->kind = kind;
    context->diagnosis->message = printable_vformat(context->report->arena, format, arguments);
    va_end(arguments);
    return true;
}

void add_evidence(const struct diagnosis_context *context, const char *format, ...)
{
    struct diagnosis *diagnosis = context->diagnosis;
    if (diagnosis->evidence_count == DIAGNOSIS_EVIDENCE_LIMIT)
        return;
    va_list arguments;
    va_start(arguments, format);
    diagnosis->evidence[diagnosis->evidence_count++] =
        printable_vformat(context->report->arena, format, arguments);
    va_end(arguments);
}

bool context_read_word(const struct diagnosis_context *context, uint64_t address, uint64_t *word)
{
    const struct cpu *cpu = context->report->cpu;
    uint8_t bytes[sizeof *word];
    if (!context->registers || !report_read_memory(context->report, address, bytes, cpu->word_size))
        return false;
    *word = bytes_load(bytes, cpu->word_size, cpu->big_endian);
    return true;
}

const char *context_signal_name(const struct diagnosis_context *context)
{
    int number = context->signal->number;
    const char *name = report_signal_name(number);
    return name ? name : printable_format(context->report->arena, "signal %d", number);
}

bool context_may_be_abort(const struct diagnosis_context *context)
{
    int number = context->signal->number;
    return number == SIGABRT || (number == SIGTRAP && context->report->abort_message[0]);
}

bool context_jumped_outside_code(const struct diagnosis_context *context)
{
    const struct report_signal *signal = context->signal;
    const struct report_mapping *mapping = report_find_mapping(context->report, signal->address);
    if (mapping && (mapping->permissions & MAPPING_EXECUTE))
        return false;
    return signal->access == ACCESS_EXECUTE || (context->has_pc && context->pc == signal->address);
}

bool context_hit_guard_region(const struct diagnosis_context *context)
{
    const struct report_signal *signal = context->signal;
    const struct report_mapping *mapping = report_find_mapping(context->report, signal->address);
    return signal->code == SEGV_MAPERR && mapping && (mapping->permissions & MAPPING_WRITE);
}

bool set_bad_return(const struct diagnosis_context *context, uint64_t target)
{
    return set_cause(context, "stack-smashing",
                     "stack smashing: a function returned through an overwritten return "
                     "address (0x%" PRIx64 ")",
                     target);
}

const char *context_fatal_message(const struct diagnosis_context *context)
{
    const struct report *report = context->report;
    char line[PRINTABLE_FORMAT_LIMIT];
    size_t length = strnlen(report->abort_message, sizeof line);
    while (length > 0 && report->abort_message[length - 1] == '\n')
        length--;
    for (size_t i = 0; i < length; i++)
        line[i] = (char)(report->abort_message[i] == '\n' ? ' ' : report->abort_message[i]);
    return printable_format(report->arena, "%.*s", (int)length, line);
}
