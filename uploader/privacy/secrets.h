/* The keys of an upload, which servers like to repeat in their error messages. */
#ifndef FAULTLINE_UPLOADER_PRIVACY_SECRETS_H
#define FAULTLINE_UPLOADER_PRIVACY_SECRETS_H

#include "base/arena.h"
#include "base/text.h"

/* Start it as {.arena = arena}. If that runs out, secrets are missed: check arena->exhausted. */
struct secrets {
    struct arena *arena;
    const char **items;
    size_t count;
};

/* Keeps a copy. Accepts NULL. */
void secrets_add(struct secrets *secrets, const char *secret);

/* Adds both, and the form that they take in Basic authentication. Accepts NULLs. */
void secrets_add_login(struct secrets *secrets, const char *user, const char *password);

/* Adds whatever could be a key in a URL's query or path, as written and decoded. Accept NULL. */
void secrets_add_query(struct secrets *secrets, const char *query);
void secrets_add_path(struct secrets *secrets, const char *path);

/* Appends the text as one printable line, with each secret replaced by "***". */
void secrets_redact(const struct secrets *secrets, struct text *out, const char *text);

#endif
