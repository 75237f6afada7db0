/* Qt lets go of its message before it aborts, so a crash cannot find it afterwards. */
#include "handler/message/qt.h"

#include "base/utf8.h"
#include "handler/message/search.h"
#include "report/process/image.h"

#include <faultline/faultline.h>

#include <string.h>
#include <sys/auxv.h>

enum { QT_FATAL_MSG = 3 };

union qt_string {
    const struct {
        int references, length;
        unsigned capacity;
        intptr_t offset;
    } * version_5;
    struct {
        const void *header;
        const uint16_t *units;
        intptr_t length;
    } version_6;
};

typedef void (*qt_handler)(int type, const void *context, const union qt_string *message);

#define IF_LOADED __attribute__((weak, visibility("default")))
IF_LOADED const char *qVersion(void);
IF_LOADED qt_handler qt_install_handler(qt_handler handler) __asm__(
    "_Z22qInstallMessageHandlerPFv9QtMsgTypeRK18QMessageLogContextRK7QStringE");

static qt_handler _Atomic previous_handler;

__attribute__((noinline)) static void note_message(const union qt_string *message)
{
    bool is_5 = qVersion()[0] == '5';
    const uint16_t *units =
        is_5 ? (const void *)((const char *)message->version_5 + message->version_5->offset)
             : message->version_6.units;
    size_t count = (size_t)(is_5 ? message->version_5->length : message->version_6.length);
    char text[MESSAGE_SIZE];
    size_t length = 0;
    for (size_t i = 0; i < count && length + 4 < sizeof text; i++) {
        uint32_t code = utf16_combine(units[i], i + 1 < count ? units[i + 1] : 0);
        i += code > UINT16_MAX;
        length += utf8_encode(code, text + length);
    }
    text[length] = '\0';
    faultline_set_fatal_message(text);
}

static void on_message(int type, const void *context, const union qt_string *message)
{
    if (type == QT_FATAL_MSG)
        note_message(message);
    qt_handler previous = previous_handler;
    if (previous)
        previous(type, context, message);
}

/* Qt 5 stops calling a handler of the Qt 4 kind as soon as there is one of the newer kind. */
static int imports_old_handler(struct dl_phdr_info *module, size_t size, void *probe)
{
    static const char name[] = "_Z18qInstallMsgHandler";
    (void)size;
    struct image image;
    if (!image_read(&image, probe, (uintptr_t)module->dlpi_phdr & ~(uintptr_t)(MEMORY_PAGE - 1)) ||
        range_contains(image.range, (uintptr_t)qVersion()))
        return false;
    uintptr_t names = image_dynamic_value(&image, probe, DT_STRTAB);
    if (names != 0 && !range_contains(image.range, names))
        names += image.bias;
    return names != 0 && memmem((const void *)names, image_dynamic_value(&image, probe, DT_STRSZ),
                                name, sizeof name - 1);
}

/* A plug-in with the static library in it may be unloaded, and Qt would go on calling it. */
static bool stays_loaded(struct memory_probe *probe)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    struct image own;
    return image_read(&own, probe, (uintptr_t)__ehdr_start) &&
           (range_contains(own.range, getauxval(AT_PHDR)) ||
            image_dynamic_value(&own, probe, DT_FLAGS_1) & DF_1_NODELETE);
}

void qt_watch_messages(void)
{
    if (!qVersion || !qt_install_handler)
        return;
    struct memory_probe probe = {0};
    char version = qVersion()[0];
    if ((version == '6' || (version == '5' && !dl_iterate_phdr(imports_old_handler, &probe))) &&
        stays_loaded(&probe))
        previous_handler = qt_install_handler(on_message);
}
