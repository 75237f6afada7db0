#include "analysis/diagnosis/inquiry.h"

#include "base/bytes.h"
#include "base/printable.h"

bool inquiry_conclude(const struct inquiry *inquiry, const char *kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    inquiry->diagnosis->kind = kind;
    inquiry->diagnosis->message = printable_vformat(inquiry->report->arena, format, arguments);
    va_end(arguments);
    return true;
}

void inquiry_add_evidence(const struct inquiry *inquiry, const char *format, ...)
{
    struct diagnosis *diagnosis = inquiry->diagnosis;
    if (diagnosis->evidence_count == DIAGNOSIS_EVIDENCE_LIMIT)
        return;
    va_list arguments;
    va_start(arguments, format);
    diagnosis->evidence[diagnosis->evidence_count++] =
        printable_vformat(inquiry->report->arena, format, arguments);
    va_end(arguments);
}

bool inquiry_read_word(const struct inquiry *inquiry, uint64_t address, uint64_t *word)
{
    const struct cpu *cpu = inquiry->report->cpu;
    uint8_t bytes[sizeof *word];
    if (!inquiry->registers || !report_read_memory(inquiry->report, address, bytes, cpu->word_size))
        return false;
    *word = bytes_load(bytes, cpu->word_size, cpu->big_endian);
    return true;
}
