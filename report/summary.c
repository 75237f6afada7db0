#include "report/summary.h"

#include "base/macros.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

enum { REPEAT_KEY_FRAMES = 24 }; /* reaches past the machinery of a Rust panic or a logger */

struct byte_order {
    bool big_endian;
};

static uint64_t repeat_key(const struct report *report)
{
    const struct report_thread *thread = report->crashed_thread;
    uint8_t cause[] = {(uint8_t)report->kind, (uint8_t)report->signal.number};
    uint64_t key = text_hash(TEXT_HASH_START, cause, sizeof cause);
    if (thread && thread->stack.count == 0)
        return 0;
    for (uint32_t i = 0; thread && i < MIN(thread->stack.count, REPEAT_KEY_FRAMES); i++) {
        uint64_t pc = thread->stack.frames[i].pc;
        const struct report_module *module = report_find_module(report, pc);
        if (!module)
            continue; /* such an address differs from run to run */
        md_u64 offset;
        bytes_store(offset, sizeof offset, false, pc - module->range.start);
        key = text_hash(text_hash(key, module->build_id, module->build_id_size), offset,
                        sizeof offset);
    }
    const char *fingerprint = report_fingerprint(report);
    return fingerprint ? text_hash(key, fingerprint, strlen(fingerprint)) : key;
}

static void copy_text(char to[SUMMARY_TEXT_SIZE], const char *from)
{
    memset(to, 0, SUMMARY_TEXT_SIZE);
    memcpy(to, from, strnlen(from, SUMMARY_TEXT_SIZE - 1));
}

void report_summarize(const struct report *report, struct report_summary *summary)
{
    *summary = (struct report_summary){
        .kind = report->kind,
        .time = report->time,
        .signal = report->signal,
        .destination_hash = report->destination_hash,
        .consent = report->consent,
        .privacy = report->privacy,
        .is_foreign = report->is_foreign,
        .repeat_key = repeat_key(report),
    };
    memcpy(summary->id, report->id, sizeof summary->id);
    copy_text(summary->product, report->product);
    copy_text(summary->version, report->version);

    const struct report_thread *thread = report->crashed_thread;
    if (thread && thread->stack.count > 0)
        summary->top_offset = thread->stack.frames[0].pc;
    else if (thread && report->cpu)
        summary->top_offset = thread->registers.value[report->cpu->pc];
    const struct report_module *module = report_find_module(report, summary->top_offset);
    if (module) {
        copy_text(summary->top_module, text_base_name(module->path));
        summary->top_offset -= module->range.start;
    }
}

void report_summary_encode(const struct report *report, bool big_endian,
                           struct md_faultline_summary *stream)
{
    const struct byte_order *order = &(struct byte_order){big_endian};
    struct report_summary summary;
    report_summarize(report, &summary);
    MD_SET(order, stream->stream_type, MD_FAULTLINE_SUMMARY);
    MD_SET(order, stream->version, MD_FAULTLINE_VERSION);
    memcpy(stream->id, summary.id, sizeof stream->id);
    MD_SET(order, stream->time, summary.time);
    MD_SET(order, stream->destination_hash, summary.destination_hash);
    MD_SET(order, stream->repeat_key, summary.repeat_key);
    MD_SET(order, stream->fault_address, summary.signal.address);
    MD_SET(order, stream->top_offset, summary.top_offset);
    MD_SET(order, stream->signal_code, summary.signal.code);
    MD_SET(order, stream->signal_number, summary.signal.number);
    MD_SET(order, stream->access, summary.signal.access);
    MD_SET(order, stream->kind, summary.kind);
    MD_SET(order, stream->consent, summary.consent);
    MD_SET(order, stream->privacy, summary.privacy);
    MD_SET(order, stream->is_foreign, summary.is_foreign);
    copy_text(stream->product, summary.product);
    copy_text(stream->product_version, summary.version);
    copy_text(stream->top_module, summary.top_module);
}

bool report_summary_decode(const struct md_faultline_summary *stream, bool big_endian,
                           struct report_summary *summary)
{
    const struct byte_order *order = &(struct byte_order){big_endian};
    if (MD_GET(order, stream->stream_type) != MD_FAULTLINE_SUMMARY ||
        MD_GET(order, stream->version) != MD_FAULTLINE_VERSION ||
        stream->kind[0] >= REPORT_KIND_COUNT)
        return false;
    /* A consent or privacy level that we do not know is taken for the strictest. */
    *summary = (struct report_summary){
        .kind = stream->kind[0],
        .time = MD_GET(order, stream->time),
        .signal = {.number = stream->signal_number[0],
                   .code = (int)MD_GET32(order, stream->signal_code),
                   .address = MD_GET(order, stream->fault_address),
                   .access = stream->access[0] <= ACCESS_EXECUTE ? stream->access[0] : 0},
        .destination_hash = MD_GET(order, stream->destination_hash),
        .consent = MIN(stream->consent[0], CONSENT_WITHDRAWN),
        .privacy = MIN(stream->privacy[0], PRIVACY_FRAMES_ONLY),
        .is_foreign = stream->is_foreign[0],
        .repeat_key = MD_GET(order, stream->repeat_key),
        .top_offset = MD_GET(order, stream->top_offset),
    };
    memcpy(summary->id, stream->id, sizeof stream->id);
    copy_text(summary->product, stream->product);
    copy_text(summary->version, stream->product_version);
    copy_text(summary->top_module, stream->top_module);
    return strspn(summary->id, "0123456789abcdef") == sizeof stream->id; /* ids become file names */
}

bool report_summary_read(int fd, struct report_summary *summary)
{
    struct md_faultline_start start;
    if (pread(fd, &start, sizeof start, 0) != sizeof start)
        return false;
    struct byte_order order = {start.header.signature[0] == MD_SIGNATURE >> 24};
    return MD_GET(&order, start.header.signature) == MD_SIGNATURE &&
           report_summary_decode(&start.summary, order.big_endian, summary);
}
