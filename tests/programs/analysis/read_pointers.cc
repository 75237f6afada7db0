// Prints a report's JSON as the reader API gives it, a value at a time: read_pointers DUMP
#include <faultline/reports.h>

#include <cstdio>
#include <string>

static void print_bytes(const char *label, const std::string &pointer, const void *bytes,
                        size_t size)
{
    std::printf("%s %s ", label, pointer.c_str());
    for (size_t i = 0; i < size; i++)
        std::printf("%02x", static_cast<const unsigned char *>(bytes)[i]);
    std::puts("");
}

static std::string escaped(const char *key)
{
    std::string token;
    for (; *key; key++)
        token += *key == '/' ? "~1" : *key == '~' ? "~0" : std::string(1, *key);
    return token;
}

static void print_values(faultline_report *report, const std::string &pointer)
{
    size_t count = faultline_report_count(report, pointer.c_str());
    for (size_t i = 0; i < count; i++) {
        const char *key = faultline_report_key(report, pointer.c_str(), i);
        print_values(report, pointer + "/" + (key ? escaped(key) : std::to_string(i)));
    }
    const char *value = count == 0 ? faultline_report_get(report, pointer.c_str()) : nullptr;
    if (value)
        print_bytes("value", pointer, value, std::string(value).size());
}

int main(int, char **argv)
{
    faultline_error error;
    faultline_read_options options = {sizeof options, nullptr, nullptr, true, false};
    faultline_report *report = faultline_report_open(argv[1], &options, &error);
    if (!report) {
        std::fprintf(stderr, "%s\n", error.message);
        return error.status;
    }
    print_values(report, "");
    size_t count = faultline_report_count(report, "");
    if (faultline_report_key(report, "", count) ||
        std::string(faultline_report_key(report, "", 1)) != "id" ||
        std::string(faultline_report_key(report, "", 0)) != "json_version")
        return 1;
    for (const char *absent : {"id", "/threads/9", "/threads/x", "/id/0", "/nothing"})
        if (faultline_report_get(report, absent))
            return 1;
    size_t size;
    for (size_t i = 0; const void *bytes = faultline_report_attachment(report, i, &size); i++)
        print_bytes("attachment", std::to_string(i), bytes, size);
    faultline_report_close(report);
}
