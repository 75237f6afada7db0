/* Whether a value could be recovered from a report, and if not, why. */
#ifndef FAULTLINE_ANALYSIS_EXPRESSION_VALUE_STATE_H
#define FAULTLINE_ANALYSIS_EXPRESSION_VALUE_STATE_H

enum value_state {
    VALUE_KNOWN,
    VALUE_OPTIMIZED_OUT, /* the program no longer held it */
    VALUE_NOT_CAPTURED,  /* it was in memory or a register that the report does not have */
    VALUE_UNSUPPORTED,   /* its type or location is of a kind that cannot be read */
};

#endif
