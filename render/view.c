#include "render/view.h"

#include "analysis/resolver.h"
#include "base/macros.h"

#include <signal.h>

bool view_inspect(const struct analysis *analysis, const struct view_options *view,
                  const struct analysis_thread *thread, struct inspection *inspection)
{
    if (!thread || !view->full || analysis->options.frames_only)
        return false;
    struct resolver *resolver = analysis->resolver;
    resolver_check_files(resolver, thread);
    if (!resolver->inspector)
        resolver->inspector = inspector_open(analysis->report, resolver->symbols);
    return resolver->inspector && inspect_thread(inspection, resolver->inspector, thread->thread);
}

bool view_is_related(const struct analysis *analysis, const struct analysis_thread *thread)
{
    for (enum related_role role = 0; role < RELATED_ROLE_COUNT; role++)
        if (thread == analysis->related[role])
            return true;
    return false;
}

bool view_is_about_crash(const struct analysis *analysis, const struct analysis_thread *thread)
{
    return thread == analysis->crashed_thread || view_is_related(analysis, thread);
}

#define CODE(signal, code)                                                                         \
    {                                                                                              \
        signal, code, #code                                                                        \
    }

const char *view_signal_code_name(const struct report *report)
{
    static const struct {
        int number /* 0 for any */, code;
        char name[16];
    } codes[] = {
        CODE(0, SI_USER),
        CODE(0, SI_KERNEL),
        CODE(0, SI_QUEUE),
        CODE(0, SI_TIMER),
        CODE(0, SI_TKILL),
        CODE(SIGSEGV, SEGV_MAPERR),
        CODE(SIGSEGV, SEGV_ACCERR),
        CODE(SIGSEGV, SEGV_PKUERR),
        {SIGSEGV, 8, "SEGV_MTEAERR"},
        {SIGSEGV, 9, "SEGV_MTESERR"},
        {SIGSEGV, 10, "SEGV_CPERR"},
        CODE(SIGBUS, BUS_ADRALN),
        CODE(SIGBUS, BUS_ADRERR),
        CODE(SIGBUS, BUS_OBJERR),
        CODE(SIGBUS, BUS_MCEERR_AR),
        CODE(SIGBUS, BUS_MCEERR_AO),
        CODE(SIGFPE, FPE_INTDIV),
        CODE(SIGFPE, FPE_INTOVF),
        CODE(SIGFPE, FPE_FLTDIV),
        CODE(SIGFPE, FPE_FLTOVF),
        CODE(SIGFPE, FPE_FLTUND),
        CODE(SIGFPE, FPE_FLTRES),
        CODE(SIGFPE, FPE_FLTINV),
        CODE(SIGILL, ILL_ILLOPC),
        CODE(SIGILL, ILL_ILLOPN),
        CODE(SIGILL, ILL_ILLTRP),
        CODE(SIGILL, ILL_PRVOPC),
        CODE(SIGTRAP, TRAP_BRKPT),
        CODE(SIGTRAP, TRAP_TRACE),
        {SIGSYS, 1, "SYS_SECCOMP"},
    };
    const struct report_signal *signal = &report->signal;
    if (report->is_foreign && signal->code == SI_USER && signal->sender_pid == 0)
        return NULL; /* the code was not recorded */
    for (size_t i = 0; i < COUNT(codes); i++) {
        if (codes[i].code == signal->code &&
            (codes[i].number == 0 || codes[i].number == signal->number))
            return codes[i].name;
    }
    return NULL;
}

bool view_signal_has_sender(const struct report_signal *signal)
{
    return signal->code <= 0 && signal->sender_pid != 0;
}

struct build_id view_build_id(const struct report_module *module)
{
    return build_id_from_bytes(module->build_id, module->build_id_size);
}
