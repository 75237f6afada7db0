#include "uploader/privacy/secrets.h"

#include "base/macros.h"

#include <curl/curl.h>
#include <string.h>

/* Hiding shorter text would garble every message, and a path is mostly ordinary words. */
enum { SHORTEST_SECRET = 4, SHORTEST_PATH_SECRET = 10 };

static void add_bytes(struct secrets *secrets, const char *bytes, size_t length)
{
    if (length < SHORTEST_SECRET)
        return;
    const char *copy = arena_copy(secrets->arena, bytes, length);
    const char **slot = copy ? ARENA_APPEND(secrets->arena, secrets->items, secrets->count) : NULL;
    if (slot)
        *slot = copy;
}

void secrets_add(struct secrets *secrets, const char *secret)
{
    if (secret)
        add_bytes(secrets, secret, strlen(secret));
}

static void add_base64(struct secrets *secrets, const char *plain)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t length = (strlen(plain) * 8 + 5) / 6;
    char *encoded = arena_allocate(secrets->arena, length + 1, 1);
    for (size_t i = 0; encoded && i < length; i++) {
        const unsigned char *pair = (const unsigned char *)plain + i * 6 / 8;
        encoded[i] = digits[(pair[0] << 8 | pair[1]) >> (10 - i * 6 % 8) & 63];
    }
    secrets_add(secrets, encoded);
}

void secrets_add_login(struct secrets *secrets, const char *user, const char *password)
{
    if (!user)
        return;
    secrets_add(secrets, user);
    secrets_add(secrets, password);
    password = password ? password : "";
    size_t size = strlen(user) + strlen(password) + sizeof ":";
    char *login = arena_allocate(secrets->arena, size, 1);
    if (login && text_print(login, size, "%s:%s", user, password))
        add_base64(secrets, login);
}

static void add_encoded(struct secrets *secrets, const char *bytes, size_t length)
{
    if (length < SHORTEST_SECRET)
        return;
    char *decoded = curl_easy_unescape(NULL, bytes, (int)length, NULL);
    secrets->arena->exhausted |= !decoded;
    add_bytes(secrets, bytes, length);
    secrets_add(secrets, decoded);
    curl_free(decoded);
}

void secrets_add_query(struct secrets *secrets, const char *query)
{
    for (const char *end; query && *query; query = end + (*end != '\0')) {
        end = strchrnul(query, '&');
        const char *equals = memchr(query, '=', (size_t)(end - query));
        const char *value = equals ? equals + 1 : query;
        add_encoded(secrets, value, (size_t)(end - value));
    }
}

void secrets_add_path(struct secrets *secrets, const char *path)
{
    for (const char *end; path && *path; path = end + (*end != '\0')) {
        end = strchrnul(path, '/');
        if (end - path >= SHORTEST_PATH_SECRET)
            add_encoded(secrets, path, (size_t)(end - path));
    }
}

static size_t longest_secret_at(const struct secrets *secrets, const char *text)
{
    size_t longest = 0;
    for (size_t i = 0; i < secrets->count; i++) {
        size_t length = strlen(secrets->items[i]);
        if (strncmp(text, secrets->items[i], length) == 0)
            longest = MAX(longest, length);
    }
    return longest;
}

void secrets_redact(const struct secrets *secrets, struct text *out, const char *text)
{
    while (*text && !out->truncated) {
        size_t plain = 0, hidden = 0;
        while (text[plain] && (hidden = longest_secret_at(secrets, text + plain)) == 0)
            plain++;
        text_append_printable(out, text, plain);
        if (hidden > 0)
            text_append_string(out, "***");
        text += plain + hidden;
    }
}
