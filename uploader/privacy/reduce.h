/* Taking things out of a loaded report, for privacy or for size. docs/privacy.md and
 * docs/uploading.md list what goes. */
#ifndef FAULTLINE_UPLOADER_PRIVACY_REDUCE_H
#define FAULTLINE_UPLOADER_PRIVACY_REDUCE_H

#include "report/report.h"

/* Each step takes out what those before it do, and more. */
enum shrink_step {
    SHRINK_NOTHING,
    SHRINK_TO_CRASHED_STACK,
    SHRINK_TO_NO_MEMORY,
    SHRINK_TO_CRASHED_THREAD,
    SHRINK_STEP_COUNT
};
void reduce_size(struct report *report, enum shrink_step step);

/* Leaves nothing that the process's memory or registers held, except addresses of code. */
void reduce_to_frames(struct report *report);

#endif
