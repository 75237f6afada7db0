/* The minidump format, and Faultline's own streams within it. docs/format.md describes both.
 *
 * Numbers are byte arrays, because their order is the crashed CPU's and nothing is aligned. */
#ifndef FAULTLINE_REPORT_MINIDUMP_LAYOUT_H
#define FAULTLINE_REPORT_MINIDUMP_LAYOUT_H

#include "base/bytes.h"

typedef uint8_t md_u8[1], md_u16[2], md_u32[4], md_u64[8];

/* `file` is anything with a `big_endian` member. */
#define MD_GET(file, field) bytes_load(field, sizeof(field), (file)->big_endian)
#define MD_GET32(file, field) ((uint32_t)MD_GET(file, field))
#define MD_SET(file, field, value)                                                                 \
    bytes_store(field, sizeof(field), (file)->big_endian, (uint64_t)(value))

enum {
    MD_SIGNATURE = 0x504d444d,
    MD_VERSION = 0xa793,
    MD_PLATFORM_LINUX = 0x8201,
    MD_PLATFORM_ANDROID = 0x8203,
    MD_ARCHITECTURE_UNKNOWN = 0xffff,
    MD_BUILD_ID_SIGNATURE = 0x4270454c,
    MD_MISC_HAS_PID = 1,
    MD_CONTEXT_LIMIT = 1536,  /* no CPU has a larger context record */
    MD_FAULTLINE_VERSION = 1, /* of Faultline's streams */
};
#define MD_DUMP_REQUESTED UINT32_MAX /* as an exception code */

enum md_stream_type {
    MD_THREAD_LIST = 3,
    MD_MODULE_LIST = 4,
    MD_MEMORY_LIST = 5,
    MD_EXCEPTION = 6,
    MD_SYSTEM_INFO = 7,
    MD_MEMORY64_LIST = 9,
    MD_MISC_INFO = 15,
    MD_THREAD_NAMES = 24,
    MD_CRASHPAD_INFO = 0x43500001,
    MD_LINUX_STATUS = 0x47670004,
    MD_LINUX_COMMAND_LINE = 0x47670006,
    MD_LINUX_ENVIRONMENT = 0x47670007,
    MD_LINUX_MAPS = 0x47670009,
    MD_SENTRY_STACKS = 0x53790001,
    MD_FAULTLINE_SUMMARY = 0x464c0001,
    MD_FAULTLINE_FRAMES = 0x464c0002,
    MD_FAULTLINE_FACTS = 0x464c0003,   /* records about the process */
    MD_FAULTLINE_CONTEXT = 0x464c0004, /* records from the application */
};

struct md_location {
    md_u32 size, offset;
};

struct md_header {
    md_u32 signature, version, stream_count, directory_offset, checksum, time;
    md_u64 flags;
};

struct md_directory_entry {
    md_u32 type;
    struct md_location location;
};

struct md_memory {
    md_u64 address;
    struct md_location location;
};

struct md_memory64_list {
    md_u64 count, offset;
};

struct md_memory64 {
    md_u64 address, size;
};

struct md_thread {
    md_u32 tid, suspend_count, priority_class, priority;
    md_u64 environment_block;
    struct md_memory stack;
    struct md_location context;
};

struct md_thread_name {
    md_u32 tid;
    md_u64 name_offset;
};

struct md_module {
    md_u64 address;
    md_u32 size, checksum, time, name_offset;
    uint8_t version_info[52];
    struct md_location code_view, misc;
    uint8_t reserved[16];
};

struct md_exception {
    md_u32 tid, padding, code, flags;
    md_u64 nested_record, address;
    md_u32 parameter_count, more_padding;
    md_u64 parameters[15];
    struct md_location context;
};

struct md_system_info {
    md_u16 architecture, level, revision;
    md_u8 cpu_count, product_type;
    md_u32 major_version, minor_version, build_number, platform, description_offset;
    uint8_t unused[28];
};

struct md_misc_info {
    md_u32 size, flags, pid, start_time, user_time, kernel_time;
};

struct md_guid {
    md_u32 first;
    md_u16 second, third;
    uint8_t rest[8];
};

struct md_crashpad_info {
    md_u32 version;
    struct md_guid report_id, client_id;
    struct md_location annotations, modules;
};

struct md_crashpad_pair {
    md_u32 key_offset, value_offset;
};

struct md_sentry_header {
    md_u32 version, thread_count, frame_count, symbol_bytes;
};

struct md_sentry_thread {
    md_u32 tid, first_frame, frame_count;
};

struct md_sentry_frame {
    md_u64 address;
    md_u32 symbol_offset, symbol_size;
};

/* Text is padded with zeros. */
struct md_faultline_summary {
    md_u32 stream_type, version;
    char id[32];
    md_u64 time, destination_hash, repeat_key, fault_address, top_offset;
    md_u32 signal_code;
    md_u8 signal_number, access, kind, consent, privacy, is_foreign, padding[6];
    char product[64], product_version[64], top_module[64];
};

/* How each of our files begins. One write of it adds streams to a valid file, or commits one. */
struct md_faultline_start {
    struct md_header header;
    struct md_faultline_summary summary;
    struct md_directory_entry directory[16]; /* a report can use every one */
};

/* The frames stream: this, then for each walked thread an md_faultline_stack and its frames. */
struct md_faultline_list {
    md_u32 version, count;
};

struct md_faultline_stack {
    md_u32 thread_index, frame_count, omitted, omitted_at;
    md_u8 stop_reason, overwritten, padding[2];
    md_u32 overwritten_frame;
    md_u64 expected_return, found_return;
};

struct md_faultline_frame {
    md_u64 pc;
    md_u64 sp_step; /* the change from the last known sp, which compresses better than sp */
    md_u8 trust, flags, has_sp, padding;
};

/* The facts and context streams: a version, then records. Each is followed by its name and its
 * data, and each of those by a zero. Readers skip the tags that they do not know. */
struct md_faultline_record {
    md_u32 tag, name_size, data_size;
    md_u64 first, second;
};

enum md_faultline_tag {
    MD_TAG_TEXT = 1,        /* name: one of md_faultline_texts; data: its value */
    MD_TAG_DESCRIPTORS,     /* first: how many were open */
    MD_TAG_LIMIT,           /* name, data: a resource and its limit */
    MD_TAG_KNOWN_REGISTERS, /* first: a thread's index; second: the bits of those that are known */
    MD_TAG_DELETED_MODULE,  /* first: its address */
    MD_TAG_OMISSION,        /* data: a sentence */
    MD_TAG_JIT_CODE,        /* name; first, second: its start and end */
    MD_TAG_FUNCTION,        /* likewise */
    MD_TAG_BREADCRUMB,      /* name: category; data: message; first: time */
    MD_TAG_ATTACHMENT,      /* name, data; first: its address, if it is memory */
    MD_TAG_UNLOADED_MODULE, /* name: its path; first, second: its start and end */
    MD_TAG_MODULE_PATH,     /* name: a path that is not UTF-8; first: the module's start */
    MD_TAG_THREAD_NAME,     /* name: one that is not UTF-8; first: the thread's index */
    MD_TAG_DETACHED,        /* as MD_TAG_ATTACHMENT, but without data; second: its size */
    MD_TAG_RELATED_STACK,   /* name: its role; data: md_u64 pcs; first: a tid; second: 1 if whole */
    MD_TAG_MEMORY_USE,      /* first: the resident bytes; second: 1 if the OOM killer struck */
    MD_TAG_HEAP_ERROR,      /* data: struct md_heap_error; first: its kind; second: its flags */
};

enum { MD_HEAP_IS_GUARDED = 1, MD_HEAP_WENT_ON = 2 };

struct md_heap_error {
    md_u64 block, size, offset;
};

/* The strings of a report that are stored as MD_TAG_TEXT. */
struct md_faultline_text {
    const char *name;
    size_t member; /* its offset in struct report */
    enum md_stream_type stream;
};
extern const struct md_faultline_text md_faultline_texts[]; /* ends in one without a name */

#endif
