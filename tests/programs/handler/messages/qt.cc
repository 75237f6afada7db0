// Ends through Qt 5 or 6. It declares the little that it uses, so that it needs only QtCore's
// library and not the headers, which bring all of Qt's graphics with them.
#include <cstdio>
#include <cstdlib>
#include <string>

enum QtMsgType { QtDebugMsg };
class QString;
struct QMessageLogContext {
    int version = 2, line = 0;
    const char *file = nullptr, *function = nullptr, *category = "default";
};
struct QMessageLogger {
    QMessageLogContext context;
    void warning(const char *format, ...) const;
    void fatal(const char *format, ...) const;
};
using Handler = void (*)(QtMsgType, const QMessageLogContext &, const QString &);
Handler qInstallMessageHandler(Handler handler);
void qt_assert(const char *condition, const char *file, int line);
#ifdef OLD_HANDLER
void qInstallMsgHandler(void (*handler)(QtMsgType, const char *message));
#endif

static Handler previous;

static void chain(QtMsgType type, const QMessageLogContext &context, const QString &message)
{
    fputs("own: ", stderr);
    previous(type, context, message);
}

int main(int, char **argv)
{
    const std::string way = argv[1];
#ifdef OLD_HANDLER
    qInstallMsgHandler([](QtMsgType, const char *text) { fprintf(stderr, "old: %s\n", text); });
#endif
    if (way == "chained")
        previous = qInstallMessageHandler(chain);
    QMessageLogger().warning("not fatal");
    if (way == "assert")
        qt_assert("i < size()", "list.h", 7);
    if (way == "abort")
        abort();
    QMessageLogger().fatal("no café %s", "\xf0\x9f\x8d\xb0");
}
